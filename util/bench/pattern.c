/* What can be said of any pattern and its units. */
#include "pattern.h"

unsigned pattern_metric_count(const struct pattern *pattern)
{
	unsigned count = 0;

	while (pattern->metrics[count].name)
		count++;
	return count;
}

const char *unit_name(enum unit unit)
{
	static const char *const names[] = { "ns", "ns/B", "M/s", "GB/s", "MiB", "%" };

	return names[unit];
}

bool unit_rises_with_speed(enum unit unit)
{
	return unit == UNIT_MILLIONS_A_SECOND || unit == UNIT_GIGABYTES_A_SECOND ||
	       unit == UNIT_PERCENT;
}
