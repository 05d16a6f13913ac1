/* Clocks and sleep. */
#include <gasnet_tools.h>
#include <time.h>

#define NANOSECONDS 1000000000
#define CLOCK_SAMPLES 1000

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NANOSECONDS + now.tv_nsec;
}

gasnett_tick_t gasnett_ticks_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t gasnett_gettimeofday_us(void)
{
	return read_clock(CLOCK_REALTIME) / 1000;
}

double gasnett_tick_granularityus(void)
{
	gasnett_tick_t smallest = GASNETT_TICK_MAX;

	for (int sample = 0; sample < 10; sample++) {
		gasnett_tick_t start = gasnett_ticks_now(), step;

		do
			step = gasnett_ticks_now() - start;
		while (!step);
		smallest = MIN(smallest, step);
	}
	return smallest / 1e3;
}

double gasnett_tick_overheadus(void)
{
	gasnett_tick_t start = gasnett_ticks_now(), end = start;
	uint64_t calls = 0;

	for (; calls < CLOCK_SAMPLES || end == start; calls++)
		end = gasnett_ticks_now();
	return (end - start) / 1e3 / calls;
}

int gasnett_nsleep(uint64_t nanoseconds)
{
	struct timespec delay = { nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS };

	return nanoseconds ? nanosleep(&delay, NULL) : 0;
}
