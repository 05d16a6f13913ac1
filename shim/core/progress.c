/* Polling: what one poll looks at, and the tasks that it advances. */
#include "core/internal.h"
#include "core/lane.h"

#define LIVELY_POLLS 1000
#define POLLS_BETWEEN_READS 64
#define POLLS_BETWEEN_WATCHES 256

static struct gexi_task *tasks, **last_task = &tasks;
static unsigned int lively_polls;
static _Thread_local unsigned int polls;

void gexi_task_start(struct gexi_task *task)
{
	task->next = NULL;
	*last_task = task;
	last_task = &task->next;
	gexi_ask_for_polls();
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

/*
 * In a job of neighbours the provider is seldom used, and reading it would delay every message.
 * It is read at each poll while it has work or has just had some, and otherwise now and then.
 * On a crowded host, that would be many turns of the scheduler later.
 */
GEXI_INLINE bool provider_is_busy(void)
{
	return !gexi_job.all_mapped || gexi_fabric.operations || lively_polls ||
	       (gexi_job.crowded && gexi_fabric.endpoint);
}

static bool poll_provider(void)
{
	if (!provider_is_busy() && polls % POLLS_BETWEEN_READS)
		return false;
	if (!gexi_fabric_progress()) {
		lively_polls -= lively_polls > 0;
		return false;
	}
	lively_polls = LIVELY_POLLS;
	return true;
}

GEXI_INLINE bool inbox_has_mail(void)
{
	return gexi_inbox.head != gexi_inbox.tail;
}

bool gexi_poll(void)
{
	bool restricted = gexi_thread.lock_depth || gexi_thread.in_handler;
	bool moved, is_busy;

	if (!gexi_thread.lock_depth && gexi_job.threaded && !gexi_mutex_try()) {
		gexi_mutex_make_way();
		return false;
	}
	gexi_thread.lock_depth++;
	if (polls % POLLS_BETWEEN_WATCHES == 0 || !gexi_job.all_mapped || gexi_job.deaths)
		gexi_watch_ranks(!restricted);
	if (gexi_unlikely(gexi_job.deaths))
		gexi_lane_skip_orphan();
	moved = poll_provider();
	polls++;
	if (gexi_unlikely(restricted)) {
		if (gexi_thread.has_left)
			gexi_finish_exit();
		moved |= gexi_drain_lanes(gexi_thread.is_replying && gexi_thread.lock_depth == 1);
	} else {
		if (inbox_has_mail() || gexi_lane_peek())
			moved |= gexi_deliver();
		if (tasks)
			moved |= run_tasks();
	}
	is_busy = provider_is_busy() || tasks || inbox_has_mail();
	if (is_busy != atomic_load_explicit(&gexi_inbox.wants_polls, memory_order_relaxed))
		atomic_store_explicit(&gexi_inbox.wants_polls, is_busy, memory_order_relaxed);
	gexi_unlock();
	return moved;
}

/* Most polls find nothing. If they took the lock, a preempted poller would stop all threads. */
bool gexi_poll_if_due(void)
{
	if (polls % POLLS_BETWEEN_READS == 0 || gexi_job.deaths ||
	    atomic_load_explicit(&gexi_inbox.wants_polls, memory_order_relaxed) ||
	    gexi_lanes_have_mail())
		return gexi_poll();
	polls++;
	return false;
}

void gexi_watch_soon(void)
{
	polls = 0;
}
