/* Polling, and what a waiting thread does between polls. */
#include "core/internal.h"

#include <sched.h>
#include <time.h>

#define POLLS_WHEN_SPINNING 1000
#define POLLS_WHEN_BLOCKING 50
#define POLLS_WHEN_CROWDED 8
#define POLLS_BETWEEN_WATCHES 256

/* A wait sleeps for this part of the time that it has lasted, which bounds the delay added. */
#define SLEEP_DIVISOR 64
#define SHORTEST_SLEEP_NS 50000
#define LONGEST_SLEEP_NS 1000000

static struct gexi_task *tasks, **last_task = &tasks;
static atomic_int wait_mode = GASNET_WAIT_SPIN;
static unsigned int polls;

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

static bool run_handlers(void)
{
	struct gexi_arrival arrival;
	size_t budget = gexi_inbox.tail - gexi_inbox.head;
	bool any = budget;

	/* Handlers that keep the inbox full must not keep the caller here. */
	for (budget += budget; budget && gexi_inbox_take(&arrival); budget--) {
		gexi_deliver(&arrival);
		gexi_inbox_release(&arrival);
	}
	return any;
}

bool gexi_poll(void)
{
	bool restricted = gexi_thread.lock_depth || gexi_thread.in_handler;
	bool moved;

	if (!gexi_thread.lock_depth && gexi_job.threaded && !gexi_mutex_try())
		return false;
	gexi_thread.lock_depth++;
	moved = gexi_fabric_progress();
	if (gexi_unlikely(++polls % POLLS_BETWEEN_WATCHES == 0))
		gexi_watch_ranks(!restricted);
	if (gexi_likely(!restricted)) {
		moved |= run_handlers();
		if (tasks)
			moved |= run_tasks();
	}
	gexi_unlock();
	return moved;
}

/* How many idle polls a thread makes before it yields the processor. */
static unsigned int patience(void)
{
	if (gexi_job.crowded)
		return 0;
	return atomic_load_explicit(&wait_mode, memory_order_relaxed) == GASNET_WAIT_SPIN
		       ? POLLS_WHEN_SPINNING
		       : POLLS_WHEN_BLOCKING;
}

/* Clients build their own wait loops on this, so it too makes way for the rank they wait for. */
int gasnet_AMPoll(void)
{
	static _Thread_local unsigned int idle_polls;

	if (gexi_unlikely(!gexi_job.team))
		return gexi_refuse(GASNET_ERR_NOT_INIT, __func__, "called before start-up");
	if (gexi_poll()) {
		idle_polls = 0;
	} else if (++idle_polls >= MAX(patience(), POLLS_WHEN_CROWDED)) {
		idle_polls = 0;
		sched_yield();
	}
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
	uint64_t now = gasnett_ticks_now(), sleep;

	if (!wait->idle_since_ns)
		wait->idle_since_ns = now;
	sleep = MIN((now - wait->idle_since_ns) / SLEEP_DIVISOR, LONGEST_SLEEP_NS);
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
	if (gexi_poll())
		*wait = (struct gexi_wait){ 0 };
	else if (++wait->idle_steps >= patience())
		yield_or_sleep(wait);
}

void gexi_wait_step_unlocking(struct gexi_wait *wait)
{
	gexi_unlock();
	gexi_wait_step(wait);
	gexi_lock();
}
