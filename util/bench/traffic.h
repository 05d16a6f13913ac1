/* The steps that patterns are made of. */
#ifndef BENCH_TRAFFIC_H
#define BENCH_TRAFFIC_H

#include "job/clock.h"
#include "pattern.h"

/* A rank or a queue position is added to the last two. */
#define TAG_SIGNAL 0
#define TAG_DATA 0x100000
#define TAG_DECOY 0x200000

_Noreturn void traffic_corrupted(const struct trial *trial, uint64_t serial);

static inline void traffic_check(const struct trial *trial, const char *data, uint64_t serial)
{
	if (__builtin_expect(!payload_holds(data, trial->size, serial, trial->whole), 0))
		traffic_corrupted(trial, serial);
}

/* An empty message. Waiting for one also finishes every other receive. */
static inline void traffic_signal(const struct trial *trial, unsigned peer)
{
	trial->channel->send(trial->channel, peer, trial->tag + TAG_SIGNAL, trial->spare, 0);
}

static inline void traffic_expect_signal(const struct trial *trial)
{
	trial->channel->receive(trial->channel, trial->tag + TAG_SIGNAL, trial->spare, 0);
}

static inline void traffic_await_signal(const struct trial *trial)
{
	traffic_expect_signal(trial);
	channel_finish_all(trial->channel);
}

/* Ranks 0 and 1 leave together, with nothing pending. */
static inline void traffic_meet(const struct trial *trial)
{
	traffic_signal(trial, !job.rank);
	traffic_await_signal(trial);
}

/* Fills the figures of a stream: its rate, then its bandwidth. */
static inline void traffic_throughput(const struct trial *trial, uint64_t operations, int64_t start,
				      double *figures)
{
	double each_nanosecond = (double)operations / (double)(clock_nanoseconds() - start);

	figures[0] = each_nanosecond * 1000;
	figures[1] = each_nanosecond * (double)trial->size;
}

static inline double traffic_time_each(uint64_t operations, int64_t start)
{
	return (double)(clock_nanoseconds() - start) / (double)operations;
}

/* Makes the connections: rank 0 and rank 1 each exchange a signal with every other rank. */
void traffic_greet(const struct trial *trial);

#endif
