/* Keeps the list of requests that wait for an answer. */
#include "core/pending.h"

#include <stdlib.h>

static LIST_HEAD(, gexi_pending) all;

struct gexi_pending *gexi_pending_add(gex_Rank_t jobrank, gex_Event_t event, void *result)
{
	struct gexi_pending *pending = NULL;

	gexi_lock();
	if (gexi_is_lost(jobrank)) {
		gexi_event_fail(event);
	} else {
		pending = gexi_allocate(1, sizeof(*pending));
		*pending = (struct gexi_pending){ .jobrank = jobrank,
						  .event = event,
						  .result = result };
		LIST_INSERT_HEAD(&all, pending, link);
		gexi_event_add(event);
	}
	gexi_unlock();
	return pending;
}

void gexi_pending_finish(struct gexi_pending *pending)
{
	LIST_REMOVE(pending, link);
	gexi_event_done(pending->event);
	free(pending);
}

void gexi_pending_fail_lost(void)
{
	static unsigned int deaths_seen;

	if (deaths_seen == gexi_job.deaths)
		return;
	deaths_seen = gexi_job.deaths;
	for (struct gexi_pending *pending = LIST_FIRST(&all), *next; pending; pending = next) {
		next = LIST_NEXT(pending, link);
		if (gexi_is_dead(pending->jobrank)) {
			gexi_event_fail(pending->event);
			gexi_pending_finish(pending);
		}
	}
}
