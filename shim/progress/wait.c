/*
 * What a thread does between polls that find nothing. It keeps its core unless another thread of
 * the job needs it: a yield to an unrelated task would cost a whole time slice.
 */
#include "job/job.h"
#include "progress/progress.h"

#include <sched.h>
#include <unistd.h>

#define CORES (GEXI_WAITERS_SPACE / sizeof(*last_waiters))

static atomic_int wait_mode = GASNET_WAIT_SPIN;
static _Atomic pid_t *last_waiters; /* by core; the neighbourhood shares it */
static bool sees_whole_host;        /* every rank that may use these cores writes that table */

void gexi_waits_init(void)
{
	sees_whole_host = gexi_neighbourhood.size == gexi_host.size;
	last_waiters =
		(void *)gexi_area(gexi_neighbourhood.members->gex_jobrank, GEXI_AREA_WAITERS);
}

/* Whether another thread of the job has lately waited on this thread's core. */
static bool core_is_shared(uint64_t now)
{
	static _Thread_local struct {
		pid_t thread;
		unsigned int core;
		uint64_t shared_until_ns;
	} self = { .core = UINT32_MAX };
	unsigned int core = sched_getcpu();
	_Atomic pid_t *last;

	if (!last_waiters)
		return false;
	if (!self.thread)
		self.thread = gettid();
	last = &last_waiters[core % CORES];
	if (weft_load_relaxed(last) != self.thread) {
		weft_store_relaxed(last, self.thread);
		self.shared_until_ns = now + GEXI_SHARED_CORE_NS;
	}
	if (core != self.core) {
		self.core = core;
		self.shared_until_ns = 0;
	}
	return now < self.shared_until_ns;
}

static bool may_block(void)
{
	return weft_load_relaxed(&wait_mode) != GASNET_WAIT_SPIN;
}

static uint64_t idle_time(struct gexi_wait *wait, uint64_t now)
{
	if (!wait->idle_since_ns)
		wait->idle_since_ns = now;
	return now - wait->idle_since_ns;
}

static bool should_yield(struct gexi_wait *wait, uint64_t now)
{
	uint64_t idle = idle_time(wait, now);

	return gexi_job.crowded || (idle >= GEXI_SPIN_NS && (may_block() || core_is_shared(now))) ||
	       (!sees_whole_host && idle >= GEXI_BLIND_SPIN_NS);
}

static __attribute__((noinline)) void rest(struct gexi_wait *wait)
{
	uint64_t now = gasnett_ticks_now(), share = idle_time(wait, now) / GEXI_SLEEP_DIVISOR;

	if (!should_yield(wait, now)) {
		wait->idle_steps = 0;
	} else if (may_block() && share >= GEXI_SHORTEST_SLEEP_NS && gexi_job.all_mapped) {
		/* A job that is not all mapped serves puts and gets in polls that look idle. */
		gasnett_nsleep(MIN(share, GEXI_LONGEST_SLEEP_NS));
		gexi_watch_soon();
	} else {
		sched_yield();
	}
}

void gexi_wait_step(struct gexi_wait *wait)
{
	if (gexi_poll_if_due())
		*wait = (struct gexi_wait){ 0 };
	else if (gexi_job.crowded && !may_block())
		sched_yield();
	else if (gexi_job.crowded || ++wait->idle_steps >= GEXI_POLLS_BETWEEN_CLOCKS)
		rest(wait);
}

bool gexi_operation_post(struct gexi_operation *operation, gexi_post_function *post,
			 const void *arguments, gex_Flags_t flags)
{
	struct gexi_wait wait = { 0 };

	while (!gexi_operation_try_post(operation, post, arguments)) {
		if (flags & GEX_FLAG_IMMEDIATE) {
			gexi_operation_destroy(operation);
			return false;
		}
		gexi_unlock();
		gexi_wait_step(&wait);
		gexi_lock();
	}
	return true;
}

/* A thread's calls of gasnet_AMPoll. */
static _Thread_local struct {
	struct gexi_wait wait;
	uint64_t returned_ns; /* from the last call, if the time until the next is being measured */
} loop;

static __attribute__((noinline)) void yield_if_spinning(void)
{
	uint64_t now = gasnett_ticks_now();

	if (now - loop.returned_ns > GEXI_LOOP_NS)
		loop.wait.idle_since_ns = 0;
	else if (should_yield(&loop.wait, now))
		sched_yield();
	loop.wait.idle_steps = loop.returned_ns = 0;
}

/* Clients build their own waits on this, but they also call it as they compute. */
int gasnet_AMPoll(void)
{
	if (weft_unlikely(!gexi_job.team))
		return gexi_refuse(GASNET_ERR_NOT_INIT, __func__, "called before start-up");
	if (weft_unlikely(loop.returned_ns))
		yield_if_spinning();
	if (gexi_poll_if_due())
		loop.wait = (struct gexi_wait){ 0 };
	else if (++loop.wait.idle_steps ==
		 (gexi_job.crowded ? GEXI_CROWDED_POLLS_IN_A_LOOP : GEXI_POLLS_IN_A_LOOP))
		loop.returned_ns = gasnett_ticks_now();
	return GASNET_OK;
}

int gasnet_set_waitmode(int mode)
{
	if (mode != GASNET_WAIT_SPIN && mode != GASNET_WAIT_BLOCK && mode != GASNET_WAIT_SPINBLOCK)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__, "%d is not a wait mode", mode);
	wait_mode = mode;
	return GASNET_OK;
}
