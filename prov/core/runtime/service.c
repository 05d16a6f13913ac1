/*
 * The thread is always in one of two states, so that no work waits for long:
 *
 * Armed: the transports wake it for urgent packets, or for all of them under automatic progress
 * and while a thread sleeps on a wait object. It serves, and arms them again.
 *
 * Standing by: it woke to find that the application does the work itself. The transports leave it
 * alone, and it checks by a timer, without the lock, that the application is still at it.
 */
#include "core/runtime/service.h"

#include "base/system.h"
#include "core/runtime/progress.h"

#include <poll.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

struct weft_service {
	struct weft_domain *domain;
	pthread_t thread;
	sem_t attached;
	_Atomic bool stopping;

	bool standing_by;
	unsigned flags;    /* the packets that are its business */
	uint64_t activity; /* the application's, when last looked at */
	unsigned yields;   /* likewise */
	uint64_t standby;
	uint64_t next_look;
	uint64_t next_tick; /* the domain's, to be read without the lock */
	uint64_t application_time;
};

static uint64_t read_activity(const struct weft_service *service)
{
	const struct weft_domain *domain = service->domain;
	uint64_t polls = 0;

	for (struct weft_device *const *device = domain->devices; *device; device++)
		polls += weft_load_relaxed(&(*device)->polls);
	return polls + weft_load_relaxed(&domain->urgent_work) +
	       (service->flags & WEFT_PACKET_ORDINARY ? weft_load_relaxed(&domain->busy_polls) : 0);
}

static void stand_by(struct weft_service *service)
{
	service->standing_by = true;
	service->activity = read_activity(service);
	service->next_look = weft_now() + service->standby;
	service->standby = weft_min(service->standby * 2, WEFT_LONGEST_STANDBY);
}

static void arm_devices(struct weft_domain *domain, unsigned flags)
{
	for (struct weft_device **device = domain->devices; *device; device++)
		(*device)->transport->arm(*device, flags);
	domain->armed = flags;
}

/* Peers need not yield to an application that sleeps. */
static void note_sleep(struct weft_service *service)
{
	uint64_t used = weft_time_on(CLOCK_PROCESS_CPUTIME_ID) - weft_thread_time();

	if ((int64_t)(used - service->application_time) < (int64_t)WEFT_SLEEPER_TIME)
		weft_progress_share_processor(service->domain, -1);
	service->application_time = used;
}

/* Works until nothing is left, and returns true, or until the application wants the lock. */
static bool serve(struct weft_domain *domain, bool *worked)
{
	while (weft_progress_turn(domain, true)) {
		*worked = true;
		if (weft_load_relaxed(&domain->lock.waiting))
			return false;
	}
	return true;
}

static unsigned wanted_flags(const struct weft_domain *domain)
{
	return WEFT_PACKET_URGENT |
	       (domain->automatic || !weft_list_empty(&domain->sleepers) ? WEFT_PACKET_ORDINARY
									 : 0);
}

static void serve_and_arm(struct weft_service *service, bool woken)
{
	struct weft_domain *domain = service->domain;
	bool was_armed = domain->armed;
	bool worked = false;
	bool finished = serve(domain, &worked);

	/* Arming again after a needless wake-up would cost both sides a call each time. */
	if (finished && (worked || !woken || domain->about_to_sleep)) {
		service->flags = wanted_flags(domain);
		arm_devices(domain, service->flags);
		finished = serve(domain, &worked);
	} else {
		finished = false;
	}
	if (!finished) {
		arm_devices(domain, 0);
		stand_by(service);
		return;
	}
	/* Work found after arming may have left a transport with more to watch for. */
	if (worked || domain->armed != service->flags)
		arm_devices(domain, service->flags);
	if (worked)
		service->standby = WEFT_SHORTEST_STANDBY;
	service->standing_by = false;
	service->activity = read_activity(service);
	service->next_look = was_armed && !worked ? WEFT_NEVER : weft_now() + WEFT_SECOND_LOOK;
}

/* An application that has just yielded a crowded core is likely to poll again at its next turn. */
static bool awaits_core(struct weft_service *service)
{
	const struct weft_domain *domain = service->domain;
	bool yielded = service->yields != domain->idle.yields;

	service->yields = domain->idle.yields;
	return yielded && domain->crowded && weft_list_empty(&domain->sleepers);
}

static void take_turn(struct weft_service *service, bool woken, uint64_t now)
{
	struct weft_domain *domain = service->domain;
	bool active;

	weft_lock_enter_as_guest(&domain->lock);
	active = read_activity(service) != service->activity && !domain->about_to_sleep;
	if (woken) {
		domain->armed = 0;
		weft_progress_attend(domain);
	}
	domain->neglect = 0;
	if (now >= domain->next_tick)
		note_sleep(service);
	weft_progress_keep_time(domain, now);
	if (awaits_core(service) && (woken || service->standing_by)) {
		service->standby = WEFT_LONGEST_STANDBY;
		arm_devices(domain, 0);
		stand_by(service);
	} else if (active && (woken || service->standing_by)) {
		weft_progress_turn(domain, true);
		arm_devices(domain, 0);
		stand_by(service);
	} else {
		serve_and_arm(service, woken);
	}
	domain->about_to_sleep = false;
	weft_progress_keep_time(domain, now);
	service->next_tick = domain->next_tick;
	weft_lock_leave(&domain->lock, NULL);
}

/* Returns whether a descriptor, rather than the time, ended the sleep. */
static bool sleep_until(struct weft_domain *domain, uint64_t deadline)
{
	struct pollfd fds[WEFT_TRANSPORT_LIMIT + 1] = { { domain->service_fd, POLLIN, 0 } };
	uint64_t now = weft_now();
	struct timespec timeout = weft_timespec(deadline > now ? deadline - now : 0);
	nfds_t count = 1;

	for (struct weft_device **device = domain->devices; *device; device++)
		fds[count++] = (struct pollfd){ (*device)->wait_fd, POLLIN, 0 };
	if (ppoll(fds, count, deadline == WEFT_NEVER ? NULL : &timeout, NULL) <= 0)
		return false;
	if (fds[0].revents)
		weft_event_clear(domain->service_fd);
	return true;
}

static void *run(void *argument)
{
	struct weft_service *service = argument;
	struct weft_domain *domain = service->domain;

	prctl(PR_SET_NAME, "weft");
	prctl(PR_SET_TIMERSLACK, WEFT_TIMER_SLACK);
	for (struct weft_device **device = domain->devices; *device; device++)
		if ((*device)->transport->attach)
			(*device)->transport->attach(*device);
	sem_post(&service->attached);

	for (;;) {
		bool woken = sleep_until(domain, weft_min(service->next_look, service->next_tick));
		uint64_t now = weft_now();

		if (atomic_load(&service->stopping))
			return NULL;
		if (!woken && service->standing_by && now < service->next_tick &&
		    read_activity(service) != service->activity)
			stand_by(service);
		else
			take_turn(service, woken, now);
	}
}

int weft_service_start(struct weft_domain *domain)
{
	struct weft_service *service = malloc(sizeof(*service));
	int error;

	if (!service)
		return -ENOMEM;
	*service = (struct weft_service){ .domain = domain,
					  .standby = WEFT_SHORTEST_STANDBY,
					  .next_tick = WEFT_NEVER };
	sem_init(&service->attached, 0, 0);
	error = weft_start_thread(&service->thread, run, service);
	if (error) {
		free(service);
		return error;
	}
	TEMP_FAILURE_RETRY(sem_wait(&service->attached));
	domain->service = service;
	return 0;
}

void weft_service_stop(struct weft_domain *domain)
{
	struct weft_service *service = domain->service;

	if (!service)
		return;
	atomic_store(&service->stopping, true);
	weft_event_signal(domain->service_fd);
	pthread_join(service->thread, NULL);
	sem_destroy(&service->attached);
	free(service);
	domain->service = NULL;
}
