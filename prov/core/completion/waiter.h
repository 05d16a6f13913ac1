/* The wait object of a completion queue or counter. */
#ifndef WEFT_COMPLETION_WAITER_H
#define WEFT_COMPLETION_WAITER_H

#include "core/domain.h"

struct weft_waiter {
	struct weft_domain *domain;
	bool armed;
	struct weft_list entry;   /* on the domain's `sleepers` while armed */
	_Atomic uint32_t wakeups; /* a futex */
	int fd;                   /* an eventfd, or -1 until the application asks for it */
};

void weft_waiter_init(struct weft_waiter *waiter, struct weft_domain *domain);
int weft_waiter_open_fd(struct weft_waiter *waiter);
void weft_waiter_destroy(struct weft_waiter *waiter);

/*
 * Hands progress to the service thread until the next signal, and returns the count of wake-ups to
 * sleep on. The caller has just found nothing to read, under the lock that it still holds.
 */
uint32_t weft_waiter_arm(struct weft_waiter *waiter);
/*
 * A cancellation point, without the lock. May return early, and returns false if a signal handler
 * was the cause.
 */
bool weft_waiter_sleep(struct weft_waiter *waiter, uint32_t wakeups, uint64_t deadline);
void weft_waiter_wake(struct weft_waiter *waiter);
/* Those who really wait then poll again, which tells them from those who have given up. */
void weft_waiters_wake_all(struct weft_domain *domain);

weft_inline void weft_waiter_signal(struct weft_waiter *waiter)
{
	if (weft_unlikely(waiter->armed))
		weft_waiter_wake(waiter);
}

#endif
