/* Makes events, and counts work on them. */
#include "base/event.h"

#include <stdlib.h>

gex_Event_t gexi_event_create(void)
{
	static const struct gexi_event_family fresh = {
		.events = { [1].distance = 1,
			    [2].distance = 2,
			    [3].distance = 3,
			    [4].distance = 4,
			    [5].distance = 5 },
	};
	struct gexi_event_family *family = gexi_allocate_uncleared(sizeof(*family));

	memcpy(family, &fresh, sizeof(fresh));
	return family->events;
}

void gexi_event_destroy(gex_Event_t root)
{
	free(root);
}

/* The release pairs with the acquire in gexi_event_is_complete. */
static void count(gex_Event_t event, unsigned int change)
{
	if (gexi_job.threaded)
		atomic_fetch_add_explicit(&event->pending, change, memory_order_release);
	else
		weft_store_release(&event->pending, weft_load_relaxed(&event->pending) + change);
}

/* The root comes last: once it is complete, another thread may free it and its leaves. */
static void count_with_root(gex_Event_t event, unsigned int change)
{
	gex_Event_t root = gexi_event_root(event);

	if (event != root)
		count(event, change);
	count(root, change);
}

void gexi_event_add(gex_Event_t event)
{
	count_with_root(event, 1);
}

void gexi_event_done(gex_Event_t event)
{
	count_with_root(event, -1U);
}

void gexi_event_fail(gex_Event_t event)
{
	atomic_store(&gexi_event_root(event)->failed, true);
}

bool gexi_event_has_failed(gex_Event_t event)
{
	return atomic_load(&gexi_event_root(event)->failed);
}
