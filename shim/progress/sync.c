/* Tests and waits: for events, implicit operations and access regions. */
#include "progress/progress.h"

#include <stdlib.h>

static _Thread_local gex_Event_t implicit, region;
static pthread_key_t implicit_key;

/* Operations that outlive their thread still count on its event. */
static void free_implicit(void *event)
{
	if (gexi_event_is_complete(event))
		free(event);
	implicit = NULL;
}

static void create_implicit_key(void)
{
	pthread_key_create(&implicit_key, free_implicit);
}

gex_Event_t gexi_event_implicit(gex_EC_t category)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (region)
		return gexi_event_leaf(region, category);
	if (weft_unlikely(!implicit)) {
		implicit = gexi_event_create();
		pthread_once(&once, create_implicit_key);
		pthread_setspecific(implicit_key, implicit);
	}
	return gexi_event_leaf(implicit, category);
}

static gex_Event_t checked(gex_Event_t event)
{
	if (weft_unlikely(event == GEX_EVENT_NO_OP))
		gexi_fatal("gex_Event_Test or gex_Event_Wait", "the event is GEX_EVENT_NO_OP");
	return event;
}

int gexi_event_test(gex_Event_t event)
{
	if (!gexi_event_is_complete(checked(event)))
		return GASNET_ERR_NOT_READY;
	if (!event->distance)
		free(event);
	return GASNET_OK;
}

void gexi_event_wait(gex_Event_t event)
{
	GASNET_BLOCKUNTIL(gexi_event_test(event) == GASNET_OK);
}

bool gexi_event_finish(gex_Event_t event)
{
	if (!event)
		return true;
	GASNET_BLOCKUNTIL(gexi_event_is_complete(event));

	bool failed = gexi_event_has_failed(event);

	gexi_event_destroy(event);
	return !failed;
}

struct tally {
	size_t complete, pending;
};

/* A leaf may share the array with its root, so roots are tested first and freed last. */
static struct tally test_array(gex_Event_t *events, size_t count)
{
	struct tally tally = { 0 };
	struct gexi_event_family *spent = NULL;

	for (int leaves = 0; leaves < 2; leaves++)
		for (size_t i = 0; i < count; i++) {
			gex_Event_t event = checked(events[i]);

			if (!event || (event->distance != 0) != leaves)
				continue;
			if (!gexi_event_is_complete(event)) {
				tally.pending++;
				continue;
			}
			tally.complete++;
			events[i] = GEX_EVENT_INVALID;
			if (!leaves) {
				((struct gexi_event_family *)event)->next_spent = spent;
				spent = (struct gexi_event_family *)event;
			}
		}
	for (struct gexi_event_family *next; spent; spent = next) {
		next = spent->next_spent;
		free(spent);
	}
	return tally;
}

int gex_Event_TestSome(gex_Event_t *events, size_t count, gex_Flags_t flags)
{
	struct tally tally = test_array(events, count);

	(void)flags;
	return tally.complete || !tally.pending ? GASNET_OK : GASNET_ERR_NOT_READY;
}

int gex_Event_TestAll(gex_Event_t *events, size_t count, gex_Flags_t flags)
{
	(void)flags;
	return test_array(events, count).pending ? GASNET_ERR_NOT_READY : GASNET_OK;
}

void gex_Event_WaitSome(gex_Event_t *events, size_t count, gex_Flags_t flags)
{
	GASNET_BLOCKUNTIL(gex_Event_TestSome(events, count, flags) == GASNET_OK);
}

void gex_Event_WaitAll(gex_Event_t *events, size_t count, gex_Flags_t flags)
{
	for (size_t i = 0; i < count; i++)
		if (checked(events[i]))
			GASNET_BLOCKUNTIL(gexi_event_is_complete(events[i]));
	gex_Event_TestAll(events, count, flags);
}

gex_Event_t gex_Event_QueryLeaf(gex_Event_t root, gex_EC_t category)
{
	if (!(category & GEX_EC_ALL) || (category & (category - 1)))
		gexi_fatal(__func__, "%#x is not one GEX_EC_* category", category);
	return checked(root) ? gexi_event_leaf(gexi_event_root(root), category) : GEX_EVENT_INVALID;
}

int gex_NBI_Test(gex_EC_t categories, gex_Flags_t flags)
{
	(void)flags;
	if (!implicit)
		return GASNET_OK;
	for (categories &= GEX_EC_ALL; categories; categories &= categories - 1)
		if (!gexi_event_is_complete(gexi_event_leaf(implicit, categories)))
			return GASNET_ERR_NOT_READY;
	return GASNET_OK;
}

void gex_NBI_Wait(gex_EC_t categories, gex_Flags_t flags)
{
	GASNET_BLOCKUNTIL(gex_NBI_Test(categories, flags) == GASNET_OK);
}

void gex_NBI_BeginAccessRegion(gex_Flags_t flags)
{
	(void)flags;
	if (region)
		gexi_fatal(__func__, "access regions do not nest");
	region = gexi_event_create();
}

gex_Event_t gex_NBI_EndAccessRegion(gex_Flags_t flags)
{
	gex_Event_t event = region;

	(void)flags;
	if (!event)
		gexi_fatal(__func__, "this thread is not in an access region");
	region = NULL;
	return gexi_sync_end(GEXI_EXPLICIT, event, true);
}

gex_Event_t gexi_sync_begin(enum gexi_sync sync, gex_EC_t category)
{
	return sync == GEXI_IMPLICIT ? gexi_event_implicit(category)
				     : gexi_event_leaf(gexi_event_create(), category);
}

gex_Event_t gexi_sync_end(enum gexi_sync sync, gex_Event_t event, bool started)
{
	gex_Event_t root = gexi_event_root(event);

	if (sync == GEXI_EXPLICIT && started &&
	    (!gexi_event_is_complete(root) || gexi_event_has_failed(root)))
		return root;
	if (sync != GEXI_IMPLICIT)
		gexi_event_wait(root);
	return started ? GEX_EVENT_INVALID : GEX_EVENT_NO_OP;
}
