/*
 * A yield hands a busy task a whole time slice. So after a streak of empty polls, the next few are
 * timed, to tell a caller that spins from one that computes in between. A spinner yields if a peer
 * or another polling thread was last seen on its processor. Failing that it guesses, for the sake
 * of service threads and ranks that it has no link to, as long as such yields return soon.
 */
#include "core/idle.h"

#include "core/progress.h"

#include <sched.h>

/* Empty polls between yields. */
#define LEAST_PATIENCE 32
#define MOST_PATIENCE 8192
#define PROBE_POLLS 8
/* Likewise between looks at a caller that was not spinning. */
#define WORKING_PATIENCE 256
/* An MPI library's own loop takes well under this. */
#define LEAST_SPIN_LIMIT 400
/* On a slow machine, or with many rings, the limit is this many of our own polls. */
#define SPIN_LIMIT_POLLS 8
/* A yield that takes longer has let another task run. */
#define LONE_YIELD (2 * WEFT_MICROSECOND)
/* And one that takes longer than this has not gone to a task that polls. */
#define LOST_YIELD (500 * WEFT_MICROSECOND)
/* Wrong guesses cost at most one part in this many of the time. */
#define GUESS_PARTS 128
#define LONGEST_GUESS_PAUSE WEFT_SECOND
#define VERDICT_LIFE WEFT_MILLISECOND
/* A thread that has not polled for this long has gone back to its work. */
#define THREAD_MEMORY (100 * WEFT_MILLISECOND)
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
	return other_time && now < other_time + THREAD_MEMORY;
}

static bool is_wanted(struct weft_domain *domain, uint64_t now)
{
	struct weft_idle *idle = &domain->idle;
	int processor = sched_getcpu();

	if (processor != idle->processor || now >= idle->wanted_until) {
		idle->wanted = weft_progress_share_processor(domain, processor);
		idle->processor = processor;
		idle->wanted_until = now + VERDICT_LIFE;
	}
	return another_thread_polls(processor, now) || idle->wanted;
}

/*
 * The turn that this times may find work, which the caller's next poll then reports. A caller whose
 * poll follows at once has lost nothing by that.
 */
static bool is_spinning(struct weft_domain *domain, uint64_t now)
{
	uint64_t period = (now - domain->idle.probe_start) / PROBE_POLLS;

	return period <= LEAST_SPIN_LIMIT ||
	       (!weft_progress(domain) && period <= SPIN_LIMIT_POLLS * (weft_now() - now));
}

/* Yields come sooner while they hand the core to someone, and later while they do not. */
static void adapt_patience(struct weft_domain *domain, bool shared)
{
	struct weft_idle *idle = &domain->idle;

	idle->patience =
		weft_max(LEAST_PATIENCE,
			 shared ? idle->patience / 4 : weft_min(idle->patience * 2, MOST_PATIENCE));
	domain->crowded = shared && idle->patience == LEAST_PATIENCE;
	domain->pause_at = idle->patience - PROBE_POLLS;
}

static void yield(struct weft_idle *idle, bool wanted)
{
	uint64_t start = weft_now();
	uint64_t time;

	sched_yield();
	time = weft_now() - start;
	weft_store_relaxed(&idle->core_is_shared, time > LONE_YIELD);
	if (!wanted && time > LOST_YIELD)
		weft_store_relaxed(&idle->next_guess,
				   start + weft_min(GUESS_PARTS * time, LONGEST_GUESS_PAUSE));
}

void weft_idle_pause(struct weft_domain *domain, struct weft_seat *seat)
{
	struct weft_idle *idle = &domain->idle;
	uint64_t now = weft_now();
	bool spinning, wanted, yields;

	if (!idle->probe_start || idle->probe_work != weft_load_relaxed(&domain->busy_polls)) {
		idle->probe_start = now;
		idle->probe_work = weft_load_relaxed(&domain->busy_polls);
		domain->idle_streak = domain->pause_at - weft_min(domain->pause_at, PROBE_POLLS);
		weft_lock_leave(&domain->lock, seat);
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
		domain->pause_at =
			weft_max(LEAST_PATIENCE, weft_min(idle->patience, WORKING_PATIENCE));
	weft_progress_inspect(domain, now);
	weft_lock_leave(&domain->lock, seat);
	if (yields)
		yield(idle, wanted);
}
