/* Polling: what one poll looks at. */
#include "delivery/delivery.h"
#include "progress/progress.h"

static void (*watches[2])(bool unrestricted);
static unsigned int watch_count;
static unsigned int lively_polls;
static _Thread_local unsigned int polls;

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
	if (!provider_is_busy() && polls % GEXI_IDLE_PROVIDER_POLLS)
		return false;
	if (!gexi_fabric_progress()) {
		lively_polls -= lively_polls > 0;
		return false;
	}
	lively_polls = GEXI_BUSY_PROVIDER_POLLS;
	return true;
}

bool gexi_poll(void)
{
	bool restricted = gexi_thread.lock_depth || gexi_thread.in_handler;
	bool is_periodic = polls % GEXI_POLLS_BETWEEN_WATCHES == 0, moved, is_busy;

	if (!gexi_thread.lock_depth && gexi_job.threaded && !gexi_mutex_try()) {
		gexi_mutex_make_way();
		return false;
	}
	gexi_thread.lock_depth++;
	if (is_periodic || !gexi_job.all_mapped || gexi_job.deaths)
		for (unsigned int i = 0; i < watch_count; i++)
			watches[i](!restricted);
	if (gexi_channels_are_ready())
		gexi_channels_activate_ready();
	moved = poll_provider();
	polls++;
	if (weft_unlikely(restricted)) {
		if (gexi_thread.has_left)
			gexi_finish_exit();
		moved |=
			gexi_drain_channels(gexi_thread.is_replying && gexi_thread.lock_depth == 1);
	} else {
		moved |= gexi_deliver();
		if (gexi_tasks)
			moved |= gexi_tasks_run();
	}
	if (is_periodic || gexi_job.crowded)
		gexi_channels_sweep();
	is_busy = provider_is_busy() || gexi_tasks || gexi_inbox.head != gexi_inbox.tail;
	if (is_busy != weft_load_relaxed(&gexi_job.wants_polls))
		weft_store_relaxed(&gexi_job.wants_polls, is_busy);
	gexi_unlock();
	return moved;
}

/* Most polls find nothing. If they took the lock, a preempted poller would stop all threads. */
bool gexi_poll_if_due(void)
{
	if (polls % GEXI_IDLE_PROVIDER_POLLS == 0 || gexi_job.deaths ||
	    weft_load_relaxed(&gexi_job.wants_polls) || gexi_channels_may_have_records())
		return gexi_poll();
	polls++;
	return false;
}

void gexi_watch_add(void (*watch)(bool unrestricted))
{
	watches[watch_count++] = watch;
}

void gexi_watch_soon(void)
{
	polls = 0;
}
