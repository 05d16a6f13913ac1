/* Quantiles by linear interpolation between the sorted samples. */
#include "statistics.h"

#include <stdlib.h>

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double quantile(const double *sorted, size_t count, double fraction)
{
	double position = fraction * (double)(count - 1);
	size_t below = (size_t)position;

	if (below + 1 == count)
		return sorted[below];
	return sorted[below] + (position - (double)below) * (sorted[below + 1] - sorted[below]);
}

struct summary statistics_summarize(double *values, size_t count)
{
	if (!count)
		return (struct summary){ 0 };
	qsort(values, count, sizeof(*values), compare);
	return (struct summary){ count, quantile(values, count, 0.25), quantile(values, count, 0.5),
				 quantile(values, count, 0.75) };
}
