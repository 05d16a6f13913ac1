/* Lets a rank tell when it has handled all the requests of an epoch. */
#include "am/am.h"

struct announcement {
	uint32_t epoch, count;
};

static void announce(gex_Rank_t jobrank, struct announcement announcement, gex_Event_t event)
{
	static gex_Event_t unawaited;

	if (!unawaited)
		unawaited = gexi_event_create();
	/* A neighbour finds it in the channel, so its answer need not hold up the barrier. */
	gexi_ask(jobrank, GEXI_HANDLER_ANNOUNCE, 0, &announcement, sizeof(announcement), NULL,
		 gexi_channels.to[jobrank] ? unawaited : event);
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
		uint32_t count = gexi_accounts[rank].unannounced;

		gexi_accounts[rank].unannounced = 0;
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

/* A sender's epochs are in order, so its first Active Message tells. A poll uncovers that. */
static bool may_have_epoch(struct gexi_channel *channel, unsigned int epoch)
{
	struct gexi_record record;

	return gexi_channel_peek(channel, &record) &&
	       (record.kind != GEXI_RECORD_AM ||
		((const struct gexi_header *)record.bytes)->epoch == epoch);
}

bool gexi_epoch_is_handled(void)
{
	bool handled;

	gexi_lock();
	if (gexi_channels_are_ready())
		gexi_channels_activate_ready();
	handled = !gexi_epochs.unhandled[ended_epoch()];
	for (unsigned int index = gexi_channels.active_count; handled && index--;)
		handled = !may_have_epoch(gexi_channels.active[index], ended_epoch());
	gexi_unlock();
	return handled;
}

void gexi_epochs_init(void)
{
	gexi_internal_handlers[GEXI_HANDLER_ANNOUNCE] = on_announcement;
}
