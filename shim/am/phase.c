/* Lets a rank tell when it has handled all the requests of a phase. */
#include "am/am.h"

struct announcement {
	uint32_t phase, count;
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
	gexi_phases.unhandled[announcement->phase] += announcement->count;
	gexi_answer(token, ticket_high, ticket_low, NULL, 0);
}

void gexi_phase_end(uint32_t *counts, gex_Event_t event)
{
	gexi_lock();
	for (gex_Rank_t rank = 0; gexi_phases.any_unannounced && rank < gasneti_nodes; rank++) {
		uint32_t count = gexi_accounts[rank].unannounced;

		gexi_accounts[rank].unannounced = 0;
		if (counts)
			counts[rank] = count;
		else if (count)
			announce(rank, (struct announcement){ gexi_phases.current, count }, event);
	}
	gexi_phases.any_unannounced = false;
	gexi_phases.current = (gexi_phases.current + 1) % GEXI_PHASES;
	gexi_unlock();
}

static unsigned int ended_phase(void)
{
	return (gexi_phases.current + GEXI_PHASES - 1) % GEXI_PHASES;
}

void gexi_phase_expect(uint32_t count)
{
	gexi_lock();
	gexi_phases.unhandled[ended_phase()] += count;
	gexi_unlock();
}

/* A sender's phases are in order, so its first Active Message tells. A poll uncovers that. */
static bool may_have_phase(struct gexi_channel *channel, unsigned int phase)
{
	struct gexi_record record;

	return gexi_channel_peek(channel, &record) &&
	       (record.kind != GEXI_RECORD_AM ||
		((const struct gexi_header *)record.bytes)->phase == phase);
}

bool gexi_phase_is_handled(void)
{
	bool handled;

	gexi_lock();
	if (gexi_channels_are_ready())
		gexi_channels_activate_ready();
	handled = !gexi_phases.unhandled[ended_phase()];
	for (unsigned int index = gexi_channels.active_count; handled && index--;)
		handled = !may_have_phase(gexi_channels.active[index], ended_phase());
	gexi_unlock();
	return handled;
}

void gexi_phases_init(void)
{
	gexi_internal_handlers[GEXI_HANDLER_ANNOUNCE] = on_announcement;
}
