/* What completion queues and counters have in common: polling, blocking and wait objects. */
#ifndef WEFT_API_WAIT_H
#define WEFT_API_WAIT_H

#include "core/waiter.h"

#include <rdma/fi_eq.h>

/* Returns -FI_ENOSYS for a wait object that weft does not have. */
int weft_wait_check(enum fi_wait_obj object, uint64_t flags);
/* FI_GETWAIT and FI_GETWAITOBJ. */
int weft_wait_control(struct weft_waiter *waiter, enum fi_wait_obj object, int command,
		      void *argument);

/*
 * Makes progress and calls `attempt` under the lock, spinning for a moment and then sleeping,
 * until that returns something other than -FI_EAGAIN or `timeout` milliseconds have passed.
 * If `interruptible`, a signal handler that ends the sleep gives -FI_EINTR.
 */
ssize_t weft_wait(struct weft_waiter *waiter, ssize_t (*attempt)(void *argument), void *argument,
		  int timeout, bool interruptible);

void weft_wait_yield(struct weft_domain *domain, struct weft_seat *seat);

/* Leaves the lock after a poll, and lets others have the core if polls have long found nothing. */
weft_inline void weft_wait_leave(struct weft_domain *domain, struct weft_seat *seat)
{
	if (weft_unlikely(domain->idle_streak >= domain->patience))
		weft_wait_yield(domain, seat);
	else
		weft_lock_leave(&domain->lock, seat);
}

#endif
