/* Stores that go around the cache, and the trials that say when to use them. */
#include "base/filler.h"

#include "base/clock.h"

#if defined(__x86_64__)
#include <emmintrin.h>

#define LEAST_PAUSE 4
#define MOST_PAUSE 512

static void copy_around_cache(char *to, const char *from, size_t length)
{
	size_t first = -(uintptr_t)to % WEFT_LINE;
	size_t end = length - (length - first) % WEFT_LINE;

	weft_copy_bytes(to + end, from + end, length - end);
	for (size_t at = first; at < end; at += sizeof(__m128i))
		_mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
	/* The reader may be polling the first line. */
	weft_copy_bytes(to, from, first);
	_mm_sfence();
}

/* Returns nanoseconds a mebibyte. */
static uint64_t time_copy(void *to, const void *from, size_t length, bool around_cache)
{
	uint64_t start = weft_now();

	if (around_cache)
		copy_around_cache(to, from, length);
	else
		memcpy(to, from, length);
	_mm_mfence();
	return ((weft_now() - start) << 20) / length;
}

static void judge(struct weft_filler *filler, uint64_t cost)
{
	uint32_t old = filler->verdict;

	/* A trial waits for the last store, which in a stream would overlap with the next copy. */
	if (cost - cost / 5 < filler->plain_cost)
		filler->verdict += filler->verdict < WEFT_FILLER_VERDICTS - 1;
	else
		filler->verdict -= filler->verdict > 0;
	filler->pause = filler->verdict == old
				? weft_min(2 * filler->pause + LEAST_PAUSE, MOST_PAUSE)
				: LEAST_PAUSE;
	filler->copies = 0;
	filler->far_cost =
		filler->far_cost ? weft_min(cost, filler->far_cost + filler->far_cost / 16) : cost;
}

/* A trial is two copies in a row, one each way. */
void weft_filler_copy_long(struct weft_filler *filler, void *to, const void *from, size_t length)
{
	uint32_t copies = filler->copies++;

	if (copies == filler->pause)
		filler->plain_cost = time_copy(to, from, length, false);
	else if (copies > filler->pause)
		judge(filler, time_copy(to, from, length, true));
	else if (weft_filler_is_far(filler))
		copy_around_cache(to, from, length);
	else
		memcpy(to, from, length);
}
#else
void weft_filler_copy_long(weft_unused struct weft_filler *filler, void *to, const void *from,
			   size_t length)
{
	memcpy(to, from, length);
}
#endif
