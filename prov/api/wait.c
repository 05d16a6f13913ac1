/* Blocking calls, which spin for a moment and then sleep. */
#include "api/wait.h"

#include "base/log.h"
#include "core/progress.h"

/* About what a sleep and its wake-up cost. */
#define SPIN_TIME (50 * WEFT_MICROSECOND)
#define POLLS_PER_CLOCK 32

int weft_wait_check(const struct weft_domain *domain, enum fi_wait_obj object, uint64_t flags)
{
	if (domain->inherited)
		return WEFT_INHERITED;
	if (flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	if (object == FI_WAIT_NONE || object == FI_WAIT_UNSPEC || object == FI_WAIT_FD ||
	    object == FI_WAIT_YIELD)
		return 0;
	weft_warn(
		"the wait objects are FI_WAIT_NONE, FI_WAIT_UNSPEC, FI_WAIT_FD and FI_WAIT_YIELD");
	return -FI_ENOSYS;
}

int weft_wait_control(struct weft_waiter *waiter, enum fi_wait_obj object, int command,
		      void *argument)
{
	bool has_fd = object == FI_WAIT_FD || object == FI_WAIT_UNSPEC;
	struct weft_seat *seat;
	int error;

	if (command == FI_GETWAITOBJ) {
		*(enum fi_wait_obj *)argument = has_fd ? FI_WAIT_FD : object;
		return 0;
	}
	if (command != FI_GETWAIT)
		return -FI_ENOSYS;
	if (!has_fd)
		return -FI_ENODATA;
	if (!weft_domain_enter(waiter->domain, &seat))
		return WEFT_INHERITED;
	error = weft_waiter_open_fd(waiter);
	if (!error)
		*(int *)argument = waiter->fd;
	weft_lock_leave(&waiter->domain->lock, seat);
	return error;
}

ssize_t weft_wait(struct weft_waiter *waiter, ssize_t (*attempt)(void *argument), void *argument,
		  int timeout, bool interruptible)
{
	struct weft_domain *domain = waiter->domain;
	uint64_t deadline = 0;
	uint64_t bedtime = 0;

	if (domain->inherited)
		return WEFT_INHERITED;
	for (unsigned polls = 1;; polls++) {
		struct weft_seat *seat = weft_lock_enter(&domain->lock);
		bool worked = weft_progress(domain);
		ssize_t result = attempt(argument);
		uint64_t now;

		if (result != -FI_EAGAIN || !timeout || polls % POLLS_PER_CLOCK) {
			weft_idle_leave(domain, seat);
			if (result != -FI_EAGAIN || !timeout)
				return result;
			if (worked)
				bedtime = 0;
			continue;
		}
		now = weft_now();
		deadline = deadline ? deadline : weft_deadline(timeout);
		bedtime = bedtime && !worked ? bedtime : now + SPIN_TIME;
		if (now >= deadline || now < bedtime) {
			weft_idle_leave(domain, seat);
			if (now >= deadline)
				return -FI_EAGAIN;
			pthread_testcancel();
		} else {
			uint32_t epoch = weft_waiter_arm(waiter);

			weft_lock_leave(&domain->lock, seat);
			if (!weft_waiter_sleep(waiter, epoch, deadline) && interruptible)
				return -FI_EINTR;
		}
	}
}
