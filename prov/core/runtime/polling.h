/* When the application's calls make progress: after a post, before a read, and while they block. */
#ifndef WEFT_RUNTIME_POLLING_H
#define WEFT_RUNTIME_POLLING_H

#include "core/connection/operation.h"
#include "core/runtime/idle.h"
#include "core/runtime/progress.h"

/* Posts an operation whose `connection` is set, as weft_backlog_post does, and leaves the lock. */
int weft_poll_post(struct weft_operation *operation, struct weft_bias *bias);

/* Precedes a read of up to `count` completions. */
weft_inline void weft_poll_before_read(struct weft_domain *domain, struct weft_cq *cq, size_t count)
{
	if (cq->head == cq->tail || !count || ++cq->full_reads % WEFT_READS_PER_PROGRESS == 0)
		weft_progress(domain);
}

/* Leaves the lock after a read. A caller that has found something is not idle. */
weft_inline void weft_poll_after_read(struct weft_domain *domain, struct weft_bias *bias,
				      bool found)
{
	if (found) {
		domain->idle_streak = 0;
		weft_lock_leave(&domain->lock, bias);
	} else {
		weft_idle_leave(domain, bias);
	}
}

/*
 * Makes progress and calls `attempt` under the lock, spinning for a moment and then sleeping,
 * until that returns something other than -FI_EAGAIN or `timeout` milliseconds have passed.
 * If `interruptible`, a signal handler that ends the sleep gives -FI_EINTR.
 */
ssize_t weft_poll_until(struct weft_waiter *waiter, ssize_t (*attempt)(void *argument),
			void *argument, int timeout, bool interruptible);

#endif
