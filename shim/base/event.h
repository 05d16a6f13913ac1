/*
 * Events count unfinished work. A root has one leaf for each GEX_EC_* category, and work added to
 * a leaf holds up the root too. Any thread may use these, with or without the lock.
 */
#ifndef SHIM_EVENT_H
#define SHIM_EVENT_H

#include "base/base.h"

#define GEXI_EVENT_CATEGORIES 5 /* the bits of GEX_EC_ALL */

struct gexi_event {
	atomic_uint pending;
	uint8_t distance; /* from its root, in events: 0 in the root */
	atomic_bool failed;
};

struct gexi_event_family {
	struct gexi_event events[1 + GEXI_EVENT_CATEGORIES];
	struct gexi_event_family *next_spent;
};

/* A root with nothing to wait for. The test or wait that finds it complete frees it. */
gex_Event_t gexi_event_create(void);

/* Frees a complete root that no test or wait will see. */
void gexi_event_destroy(gex_Event_t root);

static inline gex_Event_t gexi_event_root(gex_Event_t event)
{
	return event - event->distance;
}

static inline gex_Event_t gexi_event_leaf(gex_Event_t root, gex_EC_t category)
{
	return root + 1 + __builtin_ctz(category);
}

void gexi_event_add(gex_Event_t event);
void gexi_event_done(gex_Event_t event);

/* Marks the root as having lost work to a dead rank. The work must still be reported done. */
void gexi_event_fail(gex_Event_t event);
bool gexi_event_has_failed(gex_Event_t event);

static inline bool gexi_event_is_complete(gex_Event_t event)
{
	return !weft_load_acquire(&event->pending);
}

#endif
