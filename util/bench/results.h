/* Reduces samples to the figures that tables, files and plots show. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include "sampler.h"
#include "statistics.h"

#define RESULTS_TEXT_SIZE 160

struct results {
	const struct sampling *sampling;
	struct measurement *measurements;
	size_t count;
};

/* One metric of one workload in one placement. A summary with no count has no figure. */
struct comparison {
	const struct metric *metric;
	double hop;
	unsigned bare; /* as in the workload */
	struct summary backends[MAX_BACKENDS];
};

/* Returns false if no back end has a sample there. */
bool results_compare(const struct measurement *measurement, unsigned metric,
		     enum placement placement, struct comparison *comparison);

/* The placement with the most samples. */
enum placement results_usual_placement(const struct measurement *measurement);

/* How many times better the first back end is than `peer`, or NAN. */
double results_ratio(const struct comparison *comparison, unsigned peer);
/* The same for the time above the floor. */
double results_overhead_ratio(const struct comparison *comparison, unsigned peer);
double results_ratio_above_bare(const struct comparison *comparison, unsigned peer);

/* The end of the series, alike in all but size, that begins at `first`. */
size_t results_series_end(const struct results *results, size_t first);

/* These return `text`. */
const char *results_origin(char text[RESULTS_TEXT_SIZE]); /* the libfabric, and the hosts */
const char *results_describe(const struct workload *workload, char text[RESULTS_TEXT_SIZE]);
const char *results_format(double figure, enum unit unit, char text[RESULTS_TEXT_SIZE]);

#endif
