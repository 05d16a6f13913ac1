/* Medians within one placement, ratios between back ends, and the words for both. */
#include "results.h"

#include <math.h>
#include <rdma/fabric.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Disturbed samples count only where there are no others. */
static bool has_quiet_sample(const struct measurement *measurement, unsigned backend)
{
	for (size_t i = 0; i < measurement->sample_count; i++)
		if (measurement->samples[i].backend == backend &&
		    !measurement->samples[i].disturbed)
			return true;
	return false;
}

bool results_compare(const struct measurement *measurement, unsigned metric,
		     enum placement placement, struct comparison *comparison)
{
	double *figures = job_allocate(measurement->sample_count, sizeof(*figures));
	double *hops = job_allocate(measurement->sample_count, sizeof(*hops));
	size_t total = 0;

	for (unsigned backend = 0; backend < MAX_BACKENDS; backend++) {
		bool quiet_only = has_quiet_sample(measurement, backend);
		size_t count = 0;

		for (size_t i = 0; i < measurement->sample_count; i++) {
			const struct sample *sample = &measurement->samples[i];

			if (sample->backend != backend || sample->placement != placement ||
			    measurement->failed[backend] || (quiet_only && sample->disturbed))
				continue;
			figures[count++] = sample->figures[metric];
			hops[total++] = sample->hop;
		}
		comparison->backends[backend] = statistics_summarize(figures, count);
	}
	comparison->metric = &measurement->workload.pattern->metrics[metric];
	comparison->bare = measurement->workload.bare;
	comparison->hop = statistics_summarize(hops, total).median;
	free(hops);
	free(figures);
	return total;
}

enum placement results_usual_placement(const struct measurement *measurement)
{
	size_t counts[PLACEMENT_COUNT] = { 0 };
	enum placement usual = PLACEMENT_ANY;

	for (size_t i = 0; i < measurement->sample_count; i++)
		if (++counts[measurement->samples[i].placement] > counts[usual])
			usual = measurement->samples[i].placement;
	return usual;
}

static double ratio_above(const struct comparison *comparison, unsigned peer, double base)
{
	double ours = comparison->backends[0].median - base;
	double theirs = comparison->backends[peer].median - base;

	if (ours <= 0 || theirs <= 0)
		return NAN;
	return unit_rises_with_speed(comparison->metric->unit) ? ours / theirs : theirs / ours;
}

double results_ratio(const struct comparison *comparison, unsigned peer)
{
	return ratio_above(comparison, peer, 0);
}

double results_overhead_ratio(const struct comparison *comparison, unsigned peer)
{
	double floor = comparison->metric->hops * comparison->hop;

	return floor > 0 ? ratio_above(comparison, peer, floor) : NAN;
}

double results_ratio_above_bare(const struct comparison *comparison, unsigned peer)
{
	const struct summary *floor = &comparison->backends[comparison->bare];

	return comparison->bare && floor->count ? ratio_above(comparison, peer, floor->median)
						: NAN;
}

size_t results_series_end(const struct results *results, size_t first)
{
	char title[RESULTS_TEXT_SIZE], other[RESULTS_TEXT_SIZE];
	size_t end = first + 1;

	results_describe(&results->measurements[first].workload, title);
	while (end < results->count &&
	       !strcmp(title, results_describe(&results->measurements[end].workload, other)))
		end++;
	return end;
}

static __attribute__((format(printf, 3, 4))) void mention(char *text, bool applies,
							  const char *format, ...)
{
	size_t length = strlen(text);
	va_list arguments;

	if (!applies)
		return;
	va_start(arguments, format);
	vsnprintf(text + length, RESULTS_TEXT_SIZE - length, format, arguments);
	va_end(arguments);
}

const char *results_origin(char text[RESULTS_TEXT_SIZE])
{
	snprintf(text, RESULTS_TEXT_SIZE, "libfabric %u.%u", FI_MAJOR(fi_version()),
		 FI_MINOR(fi_version()));
	mention(text, job.hosts == 1, " on one host");
	mention(text, job.hosts > 1, " on %u hosts, with rank 0 on %s and rank 1 on %s", job.hosts,
		job.pair_hosts[0], job.pair_hosts[1]);
	return text;
}

const char *results_describe(const struct workload *workload, char text[RESULTS_TEXT_SIZE])
{
	const struct pattern *pattern = workload->pattern;
	const struct route *route = &workload->route;
	bool one_sided = pattern->access != ACCESS_NONE;

	snprintf(text, RESULTS_TEXT_SIZE, "%s", pattern->name);
	mention(text, one_sided, ", %s memory", route->shareable ? "shareable" : "heap");
	mention(text, one_sided && route->transmit_complete, ", transmit completion");
	mention(text, workload->ranks != 2, ", %u ranks", workload->ranks);
	mention(text, pattern->traits & (TRAIT_WINDOWED | TRAIT_FRESH), ", window %u",
		workload->window);
	mention(text, pattern->traits & TRAIT_DEEP, ", depth %u", workload->depth);
	mention(text, pattern->traits & TRAIT_COMPUTES, ", work %g", workload->work);
	mention(text, route->api == API_UNTAGGED, ", untagged");
	mention(text, route->api == API_MULTI_RECEIVE, ", multi-receive");
	mention(text, route->completion == COMPLETION_BLOCK, ", blocking");
	mention(text, route->completion == COMPLETION_COUNTER, ", counters");
	mention(text, route->iovecs, ", %u iovecs", route->iovecs);
	mention(text, route->thread_safe, ", thread-safe");
	mention(text, workload->offset, ", offset %u", workload->offset);
	mention(text, workload->touched, ", touched");
	return text;
}

const char *results_format(double figure, enum unit unit, char text[RESULTS_TEXT_SIZE])
{
	static const char *const times[] = { "ns", "us", "ms", "s" };
	const char *name = unit_name(unit);
	int decimals = 0;

	for (int i = 1; unit == UNIT_NANOSECONDS && i < 4 && figure >= 10000; i++) {
		figure /= 1000;
		name = times[i];
	}
	if (figure > 0 && figure < 99.95)
		decimals = (int)fmin(4, 2 - floor(log10(figure)));
	snprintf(text, RESULTS_TEXT_SIZE, "%.*f %s", decimals, figure, name);
	return text;
}
