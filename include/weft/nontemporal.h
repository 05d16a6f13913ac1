/*
 * Copies into memory that another core reads next, and has read before.
 *
 * A cached store must first take its line back from the reader. Between cores that share no cache,
 * non-temporal stores are up to three times as fast; between cores that do, they are slower.
 * Threads move, and a virtual machine hides its topology, so both ways are timed now and then.
 */
#ifndef WEFT_NONTEMPORAL_H
#define WEFT_NONTEMPORAL_H

#include "weft/clock.h"
#include "weft/compiler.h"
#include "weft/tuning.h"

/* The trials towards one reader. Starts as zeroes. */
struct weft_nontemporal {
	uint32_t copies;  /* since the last trial */
	uint32_t pause;   /* copies between trials, longer while they agree */
	uint32_t verdict; /* rises with each trial that non-temporal stores win */
	/* Nanoseconds a mebibyte. */
	uint64_t cached_cost; /* in the trial under way */
	uint64_t cost;        /* of the faster way, at the best of late; 0 until a trial */
};

/* Whether the reader seems to share no cache with this thread. */
weft_inline bool weft_nontemporal_wins(const struct weft_nontemporal *trials)
{
	return trials->verdict >= WEFT_TRIAL_VERDICTS / 2;
}

/* Has the next trials come soon. */
weft_inline void weft_nontemporal_reconsider(struct weft_nontemporal *trials)
{
	trials->copies = 0;
	trials->pause = 0;
}

/* Takes the cost of the non-temporal half of a trial. */
static inline void weft_nontemporal_judge(struct weft_nontemporal *trials, uint64_t cost)
{
	uint32_t old = trials->verdict;

	/* A trial waits for the last store, which in a stream would overlap with the next copy. */
	if (cost - cost / 5 < trials->cached_cost)
		trials->verdict += trials->verdict < WEFT_TRIAL_VERDICTS - 1;
	else
		trials->verdict -= trials->verdict > 0;
	trials->pause = trials->verdict == old
				? weft_min(2 * trials->pause + WEFT_TRIAL_LEAST_PAUSE,
					   WEFT_TRIAL_MOST_PAUSE)
				: WEFT_TRIAL_LEAST_PAUSE;
	trials->copies = 0;
	if (!weft_nontemporal_wins(trials))
		cost = trials->cached_cost;
	if (weft_nontemporal_wins(trials) != (old >= WEFT_TRIAL_VERDICTS / 2))
		trials->cost = 0;
	trials->cost = trials->cost ? weft_min(cost, trials->cost + trials->cost / 16) : cost;
}

#if defined(__x86_64__)
#include <emmintrin.h>

static inline void weft_nontemporal_store(char *to, const char *from, size_t length)
{
	size_t first = -(uintptr_t)to % WEFT_LINE;
	size_t end = length - (length - first) % WEFT_LINE;

	weft_copy_bytes(to + end, from + end, length - end);
	for (size_t at = first; at < end; at += sizeof(__m128i))
		_mm_stream_si128((__m128i *)(void *)(to + at),
				 _mm_loadu_si128((const __m128i *)(const void *)(from + at)));
	/* The reader may be polling the first line. */
	weft_copy_bytes(to, from, first);
	_mm_sfence();
}

/* A trial is two timed copies in a row, one each way. */
static weft_noinline weft_unused void weft_nontemporal_copy_long(struct weft_nontemporal *trials,
								 void *to, const void *from,
								 size_t length)
{
	uint32_t copies = trials->copies++;
	uint64_t start = copies >= trials->pause ? weft_now() : 0;
	uint64_t cost;

	if (start ? copies > trials->pause : weft_nontemporal_wins(trials))
		weft_nontemporal_store(to, from, length);
	else
		memcpy(to, from, length);
	if (!start)
		return;
	_mm_mfence();
	cost = ((weft_now() - start) << 20) / length;
	if (copies == trials->pause)
		trials->cached_cost = cost;
	else
		weft_nontemporal_judge(trials, cost);
}
#else
#define weft_nontemporal_copy_long(trials, to, from, length)                                       \
	((void)(trials), memcpy(to, from, length))
#endif

/* Copies the faster way. A release store that follows publishes the bytes. */
weft_inline void weft_nontemporal_copy(struct weft_nontemporal *trials, void *to, const void *from,
				       size_t length)
{
	if (weft_likely(length < WEFT_NONTEMPORAL_THRESHOLD))
		weft_copy_bytes(to, from, length);
	else
		weft_nontemporal_copy_long(trials, to, from, length);
}

#endif
