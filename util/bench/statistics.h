/* The median and quartiles of a set of samples. */
#ifndef BENCH_STATISTICS_H
#define BENCH_STATISTICS_H

#include <stddef.h>

struct summary {
	size_t count;
	double lower_quartile;
	double median;
	double upper_quartile;
};

/* Sorts `values`. An empty set gives zeroes. */
struct summary statistics_summarize(double *values, size_t count);

#endif
