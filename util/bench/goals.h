/* weft's speed goals against libfabric's shm and tcp providers. */
#ifndef BENCH_GOALS_H
#define BENCH_GOALS_H

#include "report.h"

enum goal_kind {
	GOAL_RATIO,     /* at least this many times better than the second back end */
	GOAL_OVERHEAD,  /* the same, above the floor */
	GOAL_OVER_BARE, /* the same, above bare sockets */
	GOAL_CEILING,   /* at most this figure */
};

struct goal {
	const char *name;
	const char *pattern;
	size_t size;
	unsigned metric;
	enum goal_kind kind;
	double target;
	bool shareable;
	bool transmit_complete;
};

extern const struct goal goals[], tcp_goals[]; /* each ended by a null name */

/* `workload` holds the user's settings, and gains the goal's. */
void goal_workload(const struct goal *goal, struct workload *workload);

/* The figure to hold against the target, or NAN. */
double goal_figure(const struct goal *goal, const struct comparison *comparison, unsigned peer);

/* For results whose measurements all belong to goals. */
report_writer goals_table, goals_plot;

#endif
