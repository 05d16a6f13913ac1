/* The goals, and the table that holds each measurement against its goal. */
#include "goals.h"

#include "catalogue.h"

#include <math.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define CROWD 300
#define CROWD_ROUNDS 16

enum {
	RATE,
	BANDWIDTH,
	TIME = 0,
	MEMORY = 1
};

/* Reads do not ask for delivery completion, which they imply and which only slows shm down. */
const struct goal goals[] = {
	{ "latency-8", "latency", 8, TIME, GOAL_OVERHEAD, 2.5, false, false },
	{ "latency-40", "latency", 40, TIME, GOAL_OVERHEAD, 2, false, false },
	{ "latency-200", "latency", 200, TIME, GOAL_RATIO, 1.2, false, false },
	{ "latency-1.5k", "latency", 1536, TIME, GOAL_RATIO, 1.2, false, false },
	{ "latency-6k", "latency", 6 * KIB, TIME, GOAL_RATIO, 2, false, false },
	{ "latency-1m", "latency", MIB, TIME, GOAL_RATIO, 1.7, false, false },
	{ "latency-16m", "latency", 16 * MIB, TIME, GOAL_RATIO, 1.8, false, false },
	{ "rate-8", "stream", 8, RATE, GOAL_RATIO, 3, false, false },
	{ "bandwidth-200", "stream", 200, BANDWIDTH, GOAL_RATIO, 2, false, false },
	{ "bandwidth-6k", "stream", 6 * KIB, BANDWIDTH, GOAL_RATIO, 2.5, false, false },
	{ "bandwidth-64k", "stream", 64 * KIB, BANDWIDTH, GOAL_RATIO, 1.8, false, false },
	{ "bandwidth-1m", "stream", MIB, BANDWIDTH, GOAL_RATIO, 1.8, false, false },
	{ "bandwidth-16m", "stream", 16 * MIB, BANDWIDTH, GOAL_RATIO, 1.8, false, false },
	{ "queue-posted", "posted", 8, TIME, GOAL_RATIO, 10, false, false },
	{ "queue-unexpected", "unexpected", 8, TIME, GOAL_OVERHEAD, 10, false, false },
	{ "shareable-write", "write", 8, TIME, GOAL_RATIO, 15, true, false },
	{ "shareable-read", "read", 8, TIME, GOAL_RATIO, 15, true, true },
	{ "shareable-fetch-add", "fetch-add", 8, TIME, GOAL_RATIO, 15, true, false },
	{ "shareable-write-rate", "write-stream", 8, RATE, GOAL_RATIO, 10, true, false },
	{ "shareable-write-1m", "write-stream", MIB, BANDWIDTH, GOAL_RATIO, 2.5, true, false },
	{ "heap-write", "write", 8, TIME, GOAL_RATIO, 1.8, false, false },
	{ "heap-read", "read", 8, TIME, GOAL_RATIO, 2, false, true },
	{ "heap-fetch-add", "fetch-add", 8, TIME, GOAL_RATIO, 1.8, false, false },
	{ "heap-write-rate", "write-stream", 8, RATE, GOAL_RATIO, 4, false, false },
	{ "heap-write-1m", "write-stream", MIB, BANDWIDTH, GOAL_RATIO, 1.8, false, false },
	{ "heap-read-1m", "read-stream", MIB, BANDWIDTH, GOAL_RATIO, 1.8, false, true },
	{ "memory-300-ranks", "start-up", KIB, MEMORY, GOAL_CEILING, 8, false, false },
	{ 0 },
};

/* At 64 KiB and above, the kernel sets the limit. */
const struct goal tcp_goals[] = {
	{ "latency-8", "latency", 8, TIME, GOAL_OVER_BARE, 2, false, false },
	{ "latency-6k", "latency", 6 * KIB, TIME, GOAL_RATIO, 1, false, false },
	{ "latency-1m", "latency", MIB, TIME, GOAL_RATIO, 1, false, false },
	{ "rate-8", "stream", 8, RATE, GOAL_RATIO, 15, false, false },
	{ "bandwidth-200", "stream", 200, BANDWIDTH, GOAL_RATIO, 10, false, false },
	{ "bandwidth-6k", "stream", 6 * KIB, BANDWIDTH, GOAL_RATIO, 2.5, false, false },
	{ "bandwidth-64k", "stream", 64 * KIB, BANDWIDTH, GOAL_RATIO, 1, false, false },
	{ "bandwidth-1m", "stream", MIB, BANDWIDTH, GOAL_RATIO, 1, false, false },
	{ "queue-posted", "posted", 8, TIME, GOAL_RATIO, 1.6, false, false },
	{ "write", "write", 8, TIME, GOAL_RATIO, 1.07, false, false },
	{ "fetch-add", "fetch-add", 8, TIME, GOAL_RATIO, 1.15, false, false },
	{ "write-rate", "write-stream", 8, RATE, GOAL_RATIO, 15, false, false },
	{ 0 },
};

void goal_workload(const struct goal *goal, struct workload *workload)
{
	workload->goal = goal;
	workload->pattern = pattern_find(goal->pattern);
	workload->size = goal->size;
	workload->route.shareable = goal->shareable;
	workload->route.transmit_complete = goal->transmit_complete;
	if (workload->pattern->traits & TRAIT_FRESH && !job.fixed_ranks) {
		workload->ranks = CROWD;
		workload->window = CROWD_ROUNDS;
	}
}

double goal_figure(const struct goal *goal, const struct comparison *comparison, unsigned peer)
{
	if (comparison->bare && peer == comparison->bare)
		return NAN;
	if (goal->kind == GOAL_CEILING)
		return comparison->backends[0].count ? comparison->backends[0].median : NAN;
	if (goal->kind == GOAL_OVERHEAD)
		return results_overhead_ratio(comparison, peer);
	if (goal->kind == GOAL_OVER_BARE)
		return results_ratio_above_bare(comparison, peer);
	return results_ratio(comparison, peer);
}

static bool goal_met(const struct goal *goal, double figure)
{
	return goal->kind == GOAL_CEILING ? figure <= goal->target : figure >= goal->target;
}

static bool goal_is_against_the_best(const struct goal *goal)
{
	for (const struct goal *other = tcp_goals; other->name; other++)
		if (other == goal)
			return true;
	return false;
}

static void print_verdict(FILE *file, const struct goal *goal, const struct comparison *comparison,
			  unsigned backend_count)
{
	double figure = goal_figure(goal, comparison, 1), least = NAN;
	char target[RESULTS_TEXT_SIZE];

	for (unsigned peer = 1; peer < backend_count && goal->kind != GOAL_CEILING; peer++)
		least = fmin(least, goal_figure(goal, comparison, peer));
	if (goal_is_against_the_best(goal))
		figure = least;
	if (goal->kind == GOAL_CEILING)
		snprintf(target, sizeof(target), "%g %s", goal->target,
			 unit_name(comparison->metric->unit));
	else
		snprintf(target, sizeof(target), "%gx%s", goal->target,
			 goal->kind == GOAL_RATIO ? "" : " overhead");
	report_ratio(file, goal->kind == GOAL_CEILING ? NAN : figure);
	fprintf(file, "  %-14s %-6s", target,
		isnan(figure)            ? "-"
		: goal_met(goal, figure) ? "met"
					 : "MISSED");
	if (backend_count > 2)
		report_ratio(file, least);
	fputc('\n', file);
}

void goals_table(FILE *file, const struct results *results)
{
	const struct sampling *sampling = results->sampling;
	struct comparison comparison;

	fprintf(file, "%-20s", "row");
	report_column_heads(file, sampling);
	fprintf(file, " %9s  %-21s%s\n", "ratio", "goal",
		sampling->backend_count > 2 ? "   vs best" : "");
	for (size_t i = 0; i < results->count; i++) {
		const struct measurement *measurement = &results->measurements[i];
		const struct goal *goal = measurement->workload.goal;

		for (int placement = 0; placement < PLACEMENT_COUNT; placement++) {
			if (!results_compare(measurement, goal->metric, placement, &comparison))
				continue;
			fprintf(file, "%-20s", goal->name);
			report_columns(file, sampling, placement, &comparison);
			print_verdict(file, goal, &comparison, sampling->backend_count);
		}
	}
}
