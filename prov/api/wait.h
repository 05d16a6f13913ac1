/* What completion queues and counters have in common: polling, blocking and wait objects. */
#ifndef WEFT_API_WAIT_H
#define WEFT_API_WAIT_H

#include "core/idle.h"
#include "core/waiter.h"

#include <rdma/fi_eq.h>

/* Returns -FI_ENOSYS for a wait object that weft does not have. */
int weft_wait_check(const struct weft_domain *domain, enum fi_wait_obj object, uint64_t flags);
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

#endif
