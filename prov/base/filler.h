/*
 * Copies into memory that another core reads next, and has read before.
 *
 * A plain store must first take its line back from the reader. Between cores that share no cache,
 * stores that go straight to memory are up to three times as fast; between cores that do, they are
 * slower. Threads move, and a virtual machine hides its topology, so a filler times both ways now
 * and then.
 */
#ifndef WEFT_BASE_FILLER_H
#define WEFT_BASE_FILLER_H

#include "base/iov.h"

/* Below this, waiting for the stores to reach memory costs more than they can gain. */
#define WEFT_FILLER_THRESHOLD 1536

/* One stray trial, such as one with an interrupt in it, changes nothing. */
#define WEFT_FILLER_VERDICTS 4

/* Starts as zeroes. */
struct weft_filler {
	uint32_t copies;  /* since the last trial */
	uint32_t pause;   /* copies between trials, longer while they agree */
	uint32_t verdict; /* rises with each trial that favours going around the cache */
	/* Nanoseconds a mebibyte. */
	uint64_t plain_cost; /* in the trial under way */
	uint64_t far_cost;   /* around the cache, at the best of late; 0 until a trial */
};

/* Whether the reader seems to share no cache with this thread. */
weft_inline bool weft_filler_is_far(const struct weft_filler *filler)
{
	return filler->verdict >= WEFT_FILLER_VERDICTS / 2;
}

/* Has the next trials come soon. */
weft_inline void weft_filler_reconsider(struct weft_filler *filler)
{
	filler->copies = 0;
	filler->pause = 0;
}

void weft_filler_copy_long(struct weft_filler *filler, void *to, const void *from, size_t length);

/* A release store that follows publishes the bytes. */
weft_inline void weft_filler_copy(struct weft_filler *filler, void *to, const void *from,
				  size_t length)
{
	if (weft_likely(length < WEFT_FILLER_THRESHOLD))
		weft_copy_bytes(to, from, length);
	else
		weft_filler_copy_long(filler, to, from, length);
}

#endif
