/* A pattern is a way to communicate and the figures it yields. It runs on any channel. */
#ifndef BENCH_PATTERN_H
#define BENCH_PATTERN_H

#include "channel.h"
#include "payload.h"

#define PATTERN_MAX_METRICS 5

/* One point to measure. */
struct workload {
	const struct pattern *pattern;
	unsigned bare;           /* the back end that is bare sockets, or 0 */
	const struct goal *goal; /* if it is measured for one */
	struct route route;
	size_t size;
	unsigned ranks;
	unsigned window; /* operations in flight, at most */
	unsigned depth;  /* of the posted or the unexpected queue */
	unsigned offset; /* of each buffer from the start of a cache line */
	double work;     /* computation to overlap, in transfer times */
	bool touched;    /* every byte is written before it is sent, and read on arrival */
};

/* One rank's part in a workload on one back end. */
struct trial {
	const struct workload *workload;
	struct channel *channel;
	size_t size;
	size_t stride; /* between slots, in the buffers and in the region */
	unsigned window;
	bool whole;      /* payloads are written and checked in full */
	uint64_t serial; /* of the first payload; no earlier run has used those that follow */
	uint64_t tag;    /* added to every tag, to keep threads apart */
	char *outgoing;
	char *incoming;
	char *spare;          /* 8 bytes for each entry of a deep queue, or for each rank */
	double opening_time;  /* nanoseconds that the channel took to open */
	double memory_before; /* it was opened */
};

enum unit {
	UNIT_NANOSECONDS,
	UNIT_NANOSECONDS_A_BYTE,
	UNIT_MILLIONS_A_SECOND,
	UNIT_GIGABYTES_A_SECOND,
	UNIT_MEBIBYTES,
	UNIT_PERCENT,
};

struct metric {
	const char *name;
	enum unit unit;
	unsigned hops; /* of the floor that no library can avoid, for figures that have an overhead
			*/
};

/* Of the patterns that compute. */
enum overlap_metric {
	OVERLAP_SHARE,
	OVERLAP_AVAILABILITY,
	OVERLAP_BANDWIDTH,
};

enum pattern_trait {
	TRAIT_WINDOWED = 1 << 0,  /* has a slot for each operation of a window */
	TRAIT_ALL_RANKS = 1 << 1, /* has slots for each rank; other patterns use ranks 0 and 1 */
	TRAIT_ANY_API = 1 << 2,   /* needs no tags, and sends nothing before it is awaited */
	TRAIT_DEEP = 1 << 3,
	TRAIT_THREADED = 1 << 4,
	TRAIT_FRESH = 1 << 5,    /* runs once, on a channel that has just been opened */
	TRAIT_ONE_WORD = 1 << 6, /* has no size but 8 */
	TRAIT_COMPUTES = 1 << 7,
};

struct pattern {
	const char *name;
	const char *summary;
	/* Called on every rank that takes part. Rank 0's `figures` count, one for each metric. */
	void (*run)(struct trial *trial, uint64_t repeats, double *figures);
	const struct metric *metrics; /* ended by a null name */
	const char *sizes;            /* the default */
	unsigned traits;
	enum access access;
};

unsigned pattern_metric_count(const struct pattern *pattern);
const char *unit_name(enum unit unit);
bool unit_rises_with_speed(enum unit unit);

#endif
