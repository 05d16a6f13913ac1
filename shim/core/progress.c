/* Polling, and what a waiting thread does between polls. */
#include "core/internal.h"
#include "core/lane.h"

#include <sched.h>
#include <time.h>

/* How long an idle thread spins before it yields the processor, by wait mode. */
#define SPINNING_NS 100000
#define BLOCKING_NS 1000

/* This many idle calls of gasnet_AMPoll, this close together, are taken for a wait. */
#define POLLS_IN_A_LOOP 32
#define LOOP_NS UINT64_C(1000)

#define POLLS_BETWEEN_CLOCKS 64
#define LIVELY_POLLS 1000
#define POLLS_BETWEEN_READS 64
#define POLLS_BETWEEN_WATCHES 256

/* A wait sleeps for this part of the time that it has lasted, which bounds the delay added. */
#define SLEEP_DIVISOR 64
#define SHORTEST_SLEEP_NS 50000
#define LONGEST_SLEEP_NS 1000000

static struct gexi_task *tasks, **last_task = &tasks;
static atomic_int wait_mode = GASNET_WAIT_SPIN;
static unsigned int polls, lively_polls;

void gexi_task_start(struct gexi_task *task)
{
	task->next = NULL;
	*last_task = task;
	last_task = &task->next;
}

static bool run_tasks(void)
{
	struct gexi_task *task = tasks, *kept = NULL, **last_kept = &kept;
	bool moved = false;

	/* A step may start tasks, which go after all of these. */
	tasks = NULL;
	last_task = &tasks;
	while (task) {
		struct gexi_task *next = task->next;
		enum gexi_step step = task->step(task);

		moved |= step != GEXI_STEP_IDLE;
		if (step != GEXI_STEP_DONE) {
			*last_kept = task;
			last_kept = &task->next;
		}
		task = next;
	}
	*last_kept = tasks;
	if (!tasks && kept)
		last_task = last_kept;
	tasks = kept;
	return moved;
}

GEXI_INLINE bool has_arrivals(void)
{
	return gexi_inbox.head != gexi_inbox.tail || gexi_lane_peek();
}

/*
 * In a job of neighbours the provider is seldom used, and reading it would delay every message.
 * It is read at each poll while it has work or has just had some, and otherwise now and then.
 */
GEXI_INLINE bool provider_is_due(unsigned int poll)
{
	return !gexi_job.all_mapped || gexi_job.crowded || gexi_fabric.operations || lively_polls ||
	       poll % POLLS_BETWEEN_READS == 0;
}

static bool poll_provider(void)
{
	if (!provider_is_due(polls))
		return false;
	if (!gexi_fabric_progress()) {
		lively_polls -= lively_polls > 0;
		return false;
	}
	lively_polls = LIVELY_POLLS;
	return true;
}

bool gexi_poll(void)
{
	bool restricted = gexi_thread.lock_depth || gexi_thread.in_handler;
	bool moved;

	if (!gexi_thread.lock_depth && gexi_job.threaded && !gexi_mutex_try())
		return false;
	gexi_thread.lock_depth++;
	if (gexi_unlikely(++polls % POLLS_BETWEEN_WATCHES == 0))
		gexi_watch_ranks(!restricted);
	moved = poll_provider();
	if (gexi_unlikely(restricted)) {
		if (gexi_thread.has_left)
			gexi_finish_exit();
		moved |= gexi_lanes_drain();
	} else {
		if (has_arrivals())
			moved |= gexi_deliver();
		if (tasks)
			moved |= run_tasks();
	}
	gexi_unlock();
	return moved;
}

/* Most polls find nothing, which a job without threads can see at a glance. */
GEXI_INLINE bool poll_unless_quiet(void)
{
	if (gexi_job.threaded || provider_is_due(polls + 1) || tasks || has_arrivals())
		return gexi_poll();
	polls++;
	return false;
}

static uint64_t idle_time(struct gexi_wait *wait)
{
	uint64_t now = gasnett_ticks_now();

	if (!wait->idle_since_ns)
		wait->idle_since_ns = now;
	return now - wait->idle_since_ns;
}

/* Counts an idle poll. Once true, stays true for this wait. */
GEXI_INLINE bool has_spun_enough(struct gexi_wait *wait)
{
	bool spins = atomic_load_explicit(&wait_mode, memory_order_relaxed) == GASNET_WAIT_SPIN;

	if (wait->idle_steps < POLLS_BETWEEN_CLOCKS) {
		wait->idle_steps++;
		return false;
	}
	if (idle_time(wait) >= (spins ? SPINNING_NS : BLOCKING_NS))
		return true;
	wait->idle_steps = 0;
	return false;
}

static __attribute__((noinline)) void yield_if_spinning(struct gexi_wait *wait)
{
	if (idle_time(wait) < POLLS_IN_A_LOOP * LOOP_NS)
		sched_yield();
	*wait = (struct gexi_wait){ .idle_since_ns = gasnett_ticks_now() };
}

/*
 * Clients build their own wait loops on this, so it too makes way on a crowded host. A client that
 * computes between polls must keep the processor.
 */
int gasnet_AMPoll(void)
{
	static _Thread_local struct gexi_wait wait;

	if (gexi_unlikely(!gexi_job.team))
		return gexi_refuse(GASNET_ERR_NOT_INIT, __func__, "called before start-up");
	if (poll_unless_quiet())
		wait.idle_steps = 0;
	else if (gexi_job.crowded && ++wait.idle_steps == POLLS_IN_A_LOOP)
		yield_if_spinning(&wait);
	return GASNET_OK;
}

int gasnet_set_waitmode(int mode)
{
	if (mode != GASNET_WAIT_SPIN && mode != GASNET_WAIT_BLOCK && mode != GASNET_WAIT_SPINBLOCK)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__, "%d is not a wait mode", mode);
	wait_mode = mode;
	return GASNET_OK;
}

static void yield_or_sleep(struct gexi_wait *wait)
{
	uint64_t share = idle_time(wait) / SLEEP_DIVISOR, sleep = MIN(share, LONGEST_SLEEP_NS);

	/* Serving others' puts and gets takes polls that look idle from here. */
	if (sleep < SHORTEST_SLEEP_NS || !gexi_job.all_mapped) {
		sched_yield();
		return;
	}
	nanosleep(&(struct timespec){ .tv_nsec = sleep }, NULL);
	gexi_lock();
	polls |= POLLS_BETWEEN_WATCHES - 1;
	gexi_unlock();
}

void gexi_wait_step(struct gexi_wait *wait)
{
	if (poll_unless_quiet())
		*wait = (struct gexi_wait){ 0 };
	else if (gexi_job.crowded || has_spun_enough(wait))
		yield_or_sleep(wait);
}

void gexi_wait_step_unlocking(struct gexi_wait *wait)
{
	gexi_unlock();
	gexi_wait_step(wait);
	gexi_lock();
}
