/* Sleeping and waking on a futex, or on a descriptor that the application polls. */
#include "core/completion/waiter.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

void weft_waiter_init(struct weft_waiter *waiter, struct weft_domain *domain)
{
	*waiter = (struct weft_waiter){ .domain = domain, .fd = -1 };
	weft_list_init(&waiter->entry);
}

int weft_waiter_open_fd(struct weft_waiter *waiter)
{
	if (waiter->fd < 0)
		waiter->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return waiter->fd < 0 ? -errno : 0;
}

void weft_waiter_destroy(struct weft_waiter *waiter)
{
	weft_list_remove(&waiter->entry);
	if (waiter->fd >= 0)
		close(waiter->fd);
}

uint32_t weft_waiter_arm(struct weft_waiter *waiter)
{
	struct weft_domain *domain = waiter->domain;

	if (!waiter->armed) {
		if (waiter->fd >= 0)
			weft_event_clear(waiter->fd);
		waiter->armed = true;
		weft_list_append(&domain->sleepers, &waiter->entry);
	}
	if (!(domain->armed & WEFT_PACKET_ORDINARY)) {
		domain->about_to_sleep = true;
		weft_domain_wake_service(domain);
	}
	return weft_load_relaxed(&waiter->wakeups);
}

bool weft_waiter_sleep(struct weft_waiter *waiter, uint32_t wakeups, uint64_t deadline)
{
	struct timespec until = weft_timespec(deadline);
	long failed;
	int type;

	/* NOLINTNEXTLINE(cert-pos47-c): this makes the bare system call a cancellation point. */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	failed = syscall(SYS_futex, &waiter->wakeups, FUTEX_WAIT_BITSET_PRIVATE, wakeups,
			 deadline == WEFT_NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
	pthread_setcanceltype(type, NULL);
	return !failed || errno != EINTR;
}

void weft_waiter_wake(struct weft_waiter *waiter)
{
	weft_list_remove(&waiter->entry);
	waiter->armed = false;
	atomic_fetch_add(&waiter->wakeups, 1);
	syscall(SYS_futex, &waiter->wakeups, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
	if (waiter->fd >= 0)
		weft_event_signal(waiter->fd);
}

void weft_waiters_wake_all(struct weft_domain *domain)
{
	struct weft_waiter *waiter;

	weft_list_drain(waiter, &domain->sleepers, entry)
		weft_waiter_wake(waiter);
}
