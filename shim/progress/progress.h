/* Polling and waiting, and the events that a client's operations count on. */
#ifndef SHIM_PROGRESS_H
#define SHIM_PROGRESS_H

#include "base/task.h"
#include "fabric/fabric.h"

/* poll.c */

/* Runs handlers and tasks if this thread may, else only moves data. True if anything happened. */
bool gexi_poll(void);

/* The same, unless a look without the lock finds nothing to do. */
bool gexi_poll_if_due(void);

/* Polls call `watch` now and then, with the lock, and tell it whether a handler could run there. */
void gexi_watch_add(void (*watch)(bool unrestricted));

/* Makes the next poll call the watches. */
void gexi_watch_soon(void);

/* wait.c */

#define GEXI_WAITERS_SPACE 4096
void gexi_waits_init(void);

/*
 * Posts the operation, and takes it over. Needs the lock. While the provider has no room this
 * waits, giving up one level of the lock meanwhile; with GEX_FLAG_IMMEDIATE it returns false.
 */
bool gexi_operation_post(struct gexi_operation *operation, gexi_post_function *post,
			 const void *arguments, gex_Flags_t flags);

/* sync.c */

/* The leaf that this thread's implicit operations count on: its access region's, or its own. */
gex_Event_t gexi_event_implicit(gex_EC_t category);

/* The event that an operation counts on, and what its call returns once it has or has not begun. */
gex_Event_t gexi_sync_begin(enum gexi_sync sync, gex_EC_t category);
gex_Event_t gexi_sync_end(enum gexi_sync sync, gex_Event_t event, bool started);

/* Waits for a root event and frees it. Returns whether it completed without failing. */
bool gexi_event_finish(gex_Event_t event);

#endif
