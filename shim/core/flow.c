/* The messages of flow control: credit coming back, and the count of an epoch's requests. */
#include "core/credit.h"
#include "core/lane.h"
#include "core/message.h"

static void repay(gex_Rank_t jobrank)
{
	uint32_t owed = gexi_credits[jobrank].owed;

	gexi_credits[jobrank].owed = 0;
	gex_AM_RequestShort(gexi_job.team, jobrank, GEXI_HANDLER_CREDIT, GEXI_FLAG_INTERNAL, owed);
}

static void on_credit(gex_Token_t token, gex_AM_Arg_t amount)
{
	gexi_spend_credit(token->header.source, -amount);
}

struct announcement {
	uint32_t epoch, count;
};

static void announce(gex_Rank_t jobrank, struct announcement announcement, gex_Event_t event)
{
	static gex_Event_t unawaited;

	if (!unawaited)
		unawaited = gexi_event_create();
	/* A neighbour finds it in a lane, so its answer need not hold up the barrier. */
	gexi_ask(jobrank, GEXI_HANDLER_ANNOUNCE, &announcement, sizeof(announcement), NULL,
		 gexi_auxiliary_pointer(jobrank) ? unawaited : event);
}

static void on_announcement(gex_Token_t token, void *payload, size_t size, GEXI_TICKET)
{
	const struct announcement *announcement = payload;

	(void)size;
	gexi_epochs.unhandled[announcement->epoch] += announcement->count;
	gexi_answer(token, ticket_high, ticket_low, NULL, 0);
}

void gexi_epoch_end(uint32_t *counts, gex_Event_t event)
{
	gexi_lock();
	for (gex_Rank_t rank = 0; gexi_epochs.any_unannounced && rank < gasneti_nodes; rank++) {
		uint32_t count = gexi_credits[rank].unannounced;

		gexi_credits[rank].unannounced = 0;
		if (counts)
			counts[rank] = count;
		else if (count)
			announce(rank, (struct announcement){ gexi_epochs.current, count }, event);
	}
	gexi_epochs.any_unannounced = false;
	gexi_epochs.current = (gexi_epochs.current + 1) % GEXI_EPOCHS;
	gexi_unlock();
}

static unsigned int ended_epoch(void)
{
	return (gexi_epochs.current + GEXI_EPOCHS - 1) % GEXI_EPOCHS;
}

void gexi_epoch_expect(uint32_t count)
{
	gexi_lock();
	gexi_epochs.unhandled[ended_epoch()] += count;
	gexi_unlock();
}

/* One sender's epochs are in order, but those in the common lane are not. */
static bool lane_holds(unsigned int index, unsigned int epoch)
{
	uint32_t count = gexi_lane_taken(index), end = count + 1;

	if (index == gexi_lane_limit() - 1)
		end = atomic_load(&gexi_lane_reader.own->lanes[index].reserved);
	for (; count != end; count++) {
		const struct gexi_slot *slot = gexi_lane_slot(index, count);

		if (slot && ((const struct gexi_header *)slot->message)->epoch == epoch)
			return true;
	}
	return false;
}

bool gexi_epoch_is_handled(void)
{
	bool handled;

	gexi_lock();
	handled = !gexi_epochs.unhandled[ended_epoch()];
	for (unsigned int index = gexi_lanes_in_use(); handled && index--;)
		handled = !lane_holds(index, ended_epoch());
	gexi_unlock();
	return handled;
}

void gexi_flow_init(void)
{
	gexi_credits_init(repay);
	gexi_register_handler(GEXI_HANDLER_CREDIT, on_credit);
	gexi_register_handler(GEXI_HANDLER_ANNOUNCE, on_announcement);
}
