/* Yields the processor when its caller is spinning and a peer needs it. */
#ifndef WEFT_RUNTIME_IDLE_H
#define WEFT_RUNTIME_IDLE_H

#include "core/domain.h"

/* Leaves the lock. */
void weft_idle_pause(struct weft_domain *domain, struct weft_bias *bias);

/* Leaves the lock after a poll. */
weft_inline void weft_idle_leave(struct weft_domain *domain, struct weft_bias *bias)
{
	if (weft_unlikely(domain->idle_streak >= domain->pause_at))
		weft_idle_pause(domain, bias);
	else
		weft_lock_leave(&domain->lock, bias);
}

#endif
