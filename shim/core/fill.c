/*
 * Fills shared buffers. Plain stores are fastest while the readers share a cache with this rank.
 * Otherwise stores that bypass the caches are twice as fast, and the time that plain stores take
 * tells the two cases apart.
 */
#include "core/fill.h"

#include <stdlib.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define TRIALS 8
#define TRIAL_SIZE 32768

/* Nanoseconds a mebibyte: lately for plain stores, and at best for bypassing ones. */
static uint64_t plain_cost = UINT32_MAX, bypass_cost = UINT32_MAX;

static void copy_past_caches(char *to, const char *from, size_t size)
{
	size_t done = 0;

#ifdef __SSE2__
#pragma GCC unroll 4
	for (; done + sizeof(__m128i) <= size; done += sizeof(__m128i))
		_mm_stream_si128((__m128i *)(to + done),
				 _mm_loadu_si128((const __m128i *)(from + done)));
	/* The release that tells the readers does not order such stores. */
	_mm_sfence();
#endif
	memcpy(to + done, from + done, size - done);
}

static uint64_t cost_since(uint64_t start, size_t size)
{
	return ((gasnett_ticks_now() - start) << 20) / size;
}

/* Repeats meet neither a page fault nor a line that a reader holds. */
static void time_bypassing(void)
{
	char *buffer = memset(gexi_allocate_aligned(2 * TRIAL_SIZE), 1, 2 * TRIAL_SIZE);

	for (int trial = 0; trial < TRIALS; trial++) {
		uint64_t start = gasnett_ticks_now(), cost;

		copy_past_caches(buffer, buffer + TRIAL_SIZE, TRIAL_SIZE);
		cost = cost_since(start, TRIAL_SIZE);
		bypass_cost = MIN(cost, bypass_cost);
	}
	free(buffer);
}

void gexi_fill(char *to, const char *from, size_t size, bool sample)
{
	if (bypass_cost == UINT32_MAX)
		time_bypassing();
	if (sample) {
		uint64_t start = gasnett_ticks_now(), cost;

		memcpy(to, from, size);
		cost = cost_since(start, size);
		/* Faults and interrupts only add time, so a rise is believed slowly. */
		plain_cost = MIN(cost, plain_cost + plain_cost / 4 + 1);
	} else if (2 * plain_cost > 5 * bypass_cost) {
		/* This moves some of the cost to the readers, so it must save much. */
		copy_past_caches(to, from, size);
	} else {
		memcpy(to, from, size);
	}
}
