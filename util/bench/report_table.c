/* The table for the terminal: a block for each series, a line for each size and placement. */
#include "report.h"

#include <math.h>
#include <weft/size.h>

static int column_width(const struct sampling *sampling, unsigned backend)
{
	return (int)fmax(12, (double)strlen(sampling->backends[backend]));
}

void report_column_heads(FILE *file, const struct sampling *sampling)
{
	fprintf(file, " %-5s %7s %7s", "place", "floor", "samples");
	for (unsigned backend = 0; backend < sampling->backend_count; backend++)
		fprintf(file, " %*s", column_width(sampling, backend), sampling->backends[backend]);
}

void report_columns(FILE *file, const struct sampling *sampling, enum placement placement,
		    const struct comparison *comparison)
{
	char text[RESULTS_TEXT_SIZE] = "-";
	size_t fewest = SIZE_MAX;

	for (unsigned backend = 0; backend < sampling->backend_count; backend++)
		if (comparison->backends[backend].count &&
		    comparison->backends[backend].count < fewest)
			fewest = comparison->backends[backend].count;
	if (comparison->hop > 0)
		snprintf(text, sizeof(text), "%.0f ns", comparison->hop);
	fprintf(file, " %-5s %7s %7zu", placement_name(placement), text, fewest);
	for (unsigned backend = 0; backend < sampling->backend_count; backend++) {
		const struct summary *summary = &comparison->backends[backend];

		fprintf(file, " %*s", column_width(sampling, backend),
			summary->count
				? results_format(summary->median, comparison->metric->unit, text)
				: "-");
	}
}

void report_ratio(FILE *file, double ratio)
{
	if (isnan(ratio))
		fprintf(file, " %9s", "-");
	else
		fprintf(file, " %8.2fx", ratio);
}

/* Nothing probes the floor under a launcher. */
static bool has_overhead(const struct metric *metric)
{
	return metric->hops && !job.fixed_ranks;
}

static void print_heads(FILE *file, const struct sampling *sampling, const struct pattern *pattern)
{
	fprintf(file, "%10s %-12s", "size", "figure");
	report_column_heads(file, sampling);
	for (unsigned peer = 1; peer < sampling->backend_count; peer++) {
		char head[RESULTS_TEXT_SIZE];

		if (strlen(sampling->backends[peer]) > 6)
			snprintf(head, sizeof(head), "vs #%u", peer + 1);
		else
			snprintf(head, sizeof(head), "vs %s", sampling->backends[peer]);
		fprintf(file, " %9s", head);
		if (has_overhead(pattern->metrics))
			fprintf(file, " %9s", "overhead");
	}
	fputc('\n', file);
}

static void print_lines(FILE *file, const struct sampling *sampling,
			const struct measurement *measurement, unsigned metric)
{
	char size[WEFT_SIZE_TEXT];
	struct comparison comparison;

	for (int placement = 0; placement < PLACEMENT_COUNT; placement++) {
		if (!results_compare(measurement, metric, placement, &comparison))
			continue;
		fprintf(file, "%10s %-12s", weft_format_size(measurement->workload.size, size),
			comparison.metric->name);
		report_columns(file, sampling, placement, &comparison);
		for (unsigned peer = 1; peer < sampling->backend_count; peer++) {
			report_ratio(file, results_ratio(&comparison, peer));
			if (has_overhead(comparison.metric))
				report_ratio(file, results_overhead_ratio(&comparison, peer));
		}
		fputc('\n', file);
	}
}

void report_table(FILE *file, const struct results *results)
{
	char title[RESULTS_TEXT_SIZE];

	for (size_t first = 0, end; first < results->count; first = end) {
		const struct workload *workload = &results->measurements[first].workload;

		end = results_series_end(results, first);
		fprintf(file, "%s%s\n", first ? "\n" : "", results_describe(workload, title));
		print_heads(file, results->sampling, workload->pattern);
		for (unsigned metric = 0; metric < pattern_metric_count(workload->pattern);
		     metric++)
			for (size_t i = first; i < end; i++)
				print_lines(file, results->sampling, &results->measurements[i],
					    metric);
	}
}

/* An excuse is given once for a run of workloads that share it. */
static void print_excuses(FILE *file, const struct results *results, unsigned backend)
{
	char title[RESULTS_TEXT_SIZE], size[WEFT_SIZE_TEXT];

	for (size_t first = 0, end; first < results->count; first = end) {
		const struct measurement *measurement = &results->measurements[first];
		const char *excuse = measurement->excuses[backend];

		end = first + 1;
		while (end < results->count &&
		       !strcmp(excuse, results->measurements[end].excuses[backend]))
			end++;
		if (!excuse[0])
			continue;
		fprintf(file, "%s %s %s, %s", results->sampling->backends[backend],
			measurement->failed[backend] ? "FAILED in" : "declined",
			results_describe(&measurement->workload, title),
			weft_format_size(measurement->workload.size, size));
		if (end - first > 1)
			fprintf(file, " and %zu more", end - first - 1);
		fprintf(file, ": %s\n", excuse);
	}
}

void report_notes(FILE *file, const struct results *results)
{
	const struct sampling *sampling = results->sampling;
	size_t kept = 0, dropped = 0, disturbed = 0;
	char origin[RESULTS_TEXT_SIZE];

	for (size_t i = 0; i < results->count; i++) {
		const struct measurement *measurement = &results->measurements[i];

		kept += measurement->sample_count;
		dropped += measurement->dropped;
		for (size_t sample = 0; sample < measurement->sample_count; sample++)
			disturbed += measurement->samples[sample].disturbed;
	}
	fprintf(file, "\nMedians of %zu samples; %s.\n", kept, results_origin(origin));
	if (dropped)
		fprintf(file, "%zu more were dropped as the ranks moved.\n", dropped);
	if (disturbed > kept / 10)
		fprintf(file,
			"The machine was busy during %zu of them, which count only where no others "
			"do.\n",
			disturbed);
	if (sampling->backend_count > 1)
		fprintf(file, "Ratios above 1 favour %s.%s\n", sampling->backends[0],
			job.fixed_ranks ? "" : " Overhead is the time above the floor.");
	for (unsigned backend = 0; backend < sampling->backend_count; backend++)
		print_excuses(file, results, backend);
}
