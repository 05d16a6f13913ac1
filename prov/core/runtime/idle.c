/*
 * A yield hands a busy task a whole time slice. So after a streak of empty polls, the next few are
 * timed, to tell a caller that spins from one that computes in between. A spinner yields if a peer
 * or another polling thread was last seen on its processor. Failing that it guesses, for the sake
 * of service threads and ranks that it has no link to, as long as such yields return soon.
 */
#include "core/runtime/idle.h"

#include "core/runtime/progress.h"

#include <sched.h>

#define PROCESSORS 256

/* The last two threads of this process that polled in vain on each processor, in any domain. */
static struct poller {
	_Alignas(WEFT_LINE) _Atomic(const void *) thread;
	_Atomic uint64_t time;
	_Atomic uint64_t other_time;
} pollers[PROCESSORS];

static bool another_thread_polls(int processor, uint64_t now)
{
	struct poller *poller = &pollers[(unsigned)processor % PROCESSORS];
	uint64_t other_time = weft_load_relaxed(&poller->other_time);

	if (weft_load_relaxed(&poller->thread) != __builtin_thread_pointer()) {
		other_time = weft_load_relaxed(&poller->time);
		weft_store_relaxed(&poller->other_time, other_time);
		weft_store_relaxed(&poller->thread, __builtin_thread_pointer());
	}
	weft_store_relaxed(&poller->time, now);
	return other_time && now < other_time + WEFT_POLLER_LIFE;
}

static bool is_wanted(struct weft_domain *domain, uint64_t now)
{
	struct weft_idle *idle = &domain->idle;
	int processor = sched_getcpu();

	if (processor != idle->processor || now >= idle->wanted_until) {
		idle->wanted = weft_progress_share_processor(domain, processor);
		idle->processor = processor;
		idle->wanted_until = now + WEFT_PLACEMENT_LIFE;
	}
	return another_thread_polls(processor, now) || idle->wanted;
}

/*
 * The turn that this times may find work, which the caller's next poll then reports. A caller whose
 * poll follows at once has lost nothing by that.
 */
static bool is_spinning(struct weft_domain *domain, uint64_t now)
{
	uint64_t period = (now - domain->idle.probe_start) / WEFT_TIMED_POLLS;

	return period <= WEFT_SPIN_PERIOD ||
	       (!weft_progress(domain) && period <= WEFT_SPIN_PERIOD_POLLS * (weft_now() - now));
}

/* Yields come sooner while they hand the core to someone, and later while they do not. */
static void adapt_patience(struct weft_domain *domain, bool shared)
{
	struct weft_idle *idle = &domain->idle;

	idle->patience = weft_max(WEFT_LEAST_YIELD_POLLS,
				  shared ? idle->patience / 4
					 : weft_min(idle->patience * 2, WEFT_MOST_YIELD_POLLS));
	domain->crowded = shared && idle->patience == WEFT_LEAST_YIELD_POLLS;
	domain->pause_at = idle->patience - WEFT_TIMED_POLLS;
}

static void yield(struct weft_idle *idle, bool wanted)
{
	uint64_t start = weft_now();
	uint64_t time;

	sched_yield();
	time = weft_now() - start;
	weft_store_relaxed(&idle->core_is_shared, time > WEFT_EMPTY_YIELD);
	if (!wanted && time > WEFT_LOST_YIELD)
		weft_store_relaxed(&idle->next_guess, start + weft_min(WEFT_GUESS_PARTS * time,
								       WEFT_LONGEST_GUESS_PAUSE));
}

void weft_idle_pause(struct weft_domain *domain, struct weft_bias *bias)
{
	struct weft_idle *idle = &domain->idle;
	uint64_t now = weft_now();
	bool spinning, wanted, yields;

	if (!idle->probe_start || idle->probe_work != weft_load_relaxed(&domain->busy_polls)) {
		idle->probe_start = now;
		idle->probe_work = weft_load_relaxed(&domain->busy_polls);
		domain->idle_streak =
			domain->pause_at - weft_min(domain->pause_at, WEFT_TIMED_POLLS);
		weft_lock_leave(&domain->lock, bias);
		return;
	}
	spinning = is_spinning(domain, now);
	wanted = is_wanted(domain, now);
	yields = spinning && (wanted || now >= weft_load_relaxed(&idle->next_guess));
	idle->probe_start = 0;
	idle->yields += yields;
	domain->idle_streak = 0;
	if (spinning)
		adapt_patience(domain, yields && weft_load_relaxed(&idle->core_is_shared));
	else
		domain->pause_at = weft_max(WEFT_LEAST_YIELD_POLLS,
					    weft_min(idle->patience, WEFT_WORKING_POLLS));
	weft_progress_inspect(domain, now);
	weft_lock_leave(&domain->lock, bias);
	if (yields)
		yield(idle, wanted);
}
