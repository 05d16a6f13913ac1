/* Internal requests that wait for an answer, and that fail if their target dies first. */
#ifndef SHIM_PENDING_H
#define SHIM_PENDING_H

#include "base/event.h"

#include <sys/queue.h>

struct gexi_pending {
	gex_Rank_t jobrank;
	gex_Event_t event;
	void *result;
	LIST_ENTRY(gexi_pending) link;
};

/* Takes the lock. Returns NULL, with `event` failed, if the rank is dead already. */
struct gexi_pending *gexi_pending_add(gex_Rank_t jobrank, gex_Event_t event, void *result);

/* These need the lock. The rank of a request that is finished must not be known to be dead. */
void gexi_pending_finish(struct gexi_pending *pending);
void gexi_pending_fail_lost(void);

#endif
