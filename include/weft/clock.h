/* Monotonic time in nanoseconds. */
#ifndef WEFT_CLOCK_H
#define WEFT_CLOCK_H

#include "weft/cancel.h"

#include <stdint.h>
#include <time.h>

#define WEFT_MICROSECOND 1000ULL
#define WEFT_MILLISECOND 1000000ULL
#define WEFT_SECOND 1000000000ULL
#define WEFT_NAP (20 * WEFT_MICROSECOND)
#define WEFT_NEVER UINT64_MAX

static inline uint64_t weft_time_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * WEFT_SECOND + now.tv_nsec;
}

static inline uint64_t weft_now(void)
{
	return weft_time_on(CLOCK_MONOTONIC);
}

/* The processor time that the calling thread has used. */
static inline uint64_t weft_thread_time(void)
{
	return weft_time_on(CLOCK_THREAD_CPUTIME_ID);
}

static inline struct timespec weft_timespec(uint64_t nanoseconds)
{
	return (struct timespec){ nanoseconds / WEFT_SECOND, nanoseconds % WEFT_SECOND };
}

/* The time at which a libfabric timeout, in milliseconds and negative for none, runs out. */
static inline uint64_t weft_deadline(int timeout)
{
	return timeout < 0 ? WEFT_NEVER : weft_now() + timeout * WEFT_MILLISECOND;
}

static inline void weft_nap_for(uint64_t nanoseconds)
{
	struct timespec time = weft_timespec(nanoseconds);
	WEFT_NO_CANCELLATION;

	nanosleep(&time, NULL);
}

/* Gives the core away for a moment, to whoever the caller is waiting for. */
static inline void weft_nap(void)
{
	weft_nap_for(WEFT_NAP);
}

#endif
