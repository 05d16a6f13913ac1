/* Takes short samples of a workload on each back end in turn, with a probe between any two. */
#ifndef BENCH_SAMPLER_H
#define BENCH_SAMPLER_H

#include "floor.h"
#include "pattern.h"

#define MAX_BACKENDS 8

struct sampling {
	const char *backends[MAX_BACKENDS]; /* the first is the one that ratios speak of */
	unsigned backend_count;
	const char *providers[MAX_BACKENDS]; /* each back end's name without its setting */
	char *settings[MAX_BACKENDS];        /* VARIABLE=VALUE, or NULL */
	double seconds;                      /* for each pass over a workload */
	unsigned patience;
};

struct sample {
	unsigned backend;
	enum placement placement;
	bool disturbed; /* another process took a share of a rank's core */
	double hop;     /* the floor, or 0 if it was not probed */
	double figures[PATTERN_MAX_METRICS];
};

/* What is known of one workload. */
struct measurement {
	struct workload workload;
	struct sample *samples;
	size_t sample_count;
	size_t dropped;                            /* samples whose probes disagreed */
	char excuses[MAX_BACKENDS][JOB_TEXT_SIZE]; /* why a back end has no samples */
	bool failed[MAX_BACKENDS];                 /* broke down, as opposed to declined */
};

/* Bytes of buffers that one rank needs. */
size_t sampler_footprint(const struct workload *workload);

/* Adds one pass of samples. Under an outside launcher only rank 0 gets them. */
void sampler_measure(const struct sampling *sampling, struct measurement *measurement);

#endif
