/* The clock that every measurement reads. */
#ifndef JOB_CLOCK_H
#define JOB_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t clock_nanoseconds(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

#endif
