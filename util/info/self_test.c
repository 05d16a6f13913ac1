/* A few of weft-bench's workloads, between two fresh processes, over each transport there is. */
#include "bench/catalogue.h"
#include "bench/job_local.h"
#include "bench/results.h"
#include "info.h"

#include <stdio.h>
#include <stdlib.h>

#define TEST_COUNT (sizeof(tests) / sizeof(*tests))

static const struct {
	const char *name;
	const char *pattern;
	size_t size;
	bool shareable;
} tests[] = {
	{ "message, 8 B", "latency", 8, false },
	{ "message, 1 MiB", "latency", 1 << 20, false },
	{ "RMA write, 1 MiB", "write", 1 << 20, false },
	{ "atomic, shareable memory", "fetch-add", 8, true },
};

static struct sampling sampling = {
	.backends = { "as set", "through the device" },
	.providers = { "weft", "weft" },
	.settings = { NULL, (char[]){ "FI_WEFT_TRANSPORTS=verbs" } },
	.patience = 30,
};
static struct measurement measurements[TEST_COUNT];

void run_self_test(bool has_device)
{
	sampling.backend_count = has_device ? 2 : 1;
	job_start_local();
	for (size_t i = 0; i < TEST_COUNT; i++) {
		measurements[i].workload = (struct workload){
			.pattern = pattern_find(tests[i].pattern),
			.route.shareable = tests[i].shareable,
			.size = tests[i].size,
			.ranks = 2,
			.window = 1,
		};
		sampler_measure(&sampling, &measurements[i]);
	}
	job.launcher->finish();
}

static void report_test(size_t test, unsigned backend)
{
	const struct measurement *measurement = &measurements[test];
	char figure[RESULTS_TEXT_SIZE] = "not timed";
	struct comparison comparison;

	if (measurement->excuses[backend][0]) {
		info_fact(tests[test].name, "failed: %s", measurement->excuses[backend]);
		info_problem("Run 'FI_LOG_LEVEL=warn weft-info' for the cause%s.",
			     backend ? ". The device's interface needs an IP address" : "");
		return;
	}
	for (int placement = PLACEMENT_COUNT; placement--;)
		if (results_compare(measurement, 0, placement, &comparison) &&
		    comparison.backends[backend].count)
			results_format(comparison.backends[backend].median, UNIT_NANOSECONDS,
				       figure);
	info_fact(tests[test].name, "passed, %s", figure);
}

void report_self_test(void)
{
	for (unsigned backend = 0; backend < sampling.backend_count; backend++) {
		info_section(backend ? "Self-test through the RDMA device" : "Self-test");
		for (size_t test = 0; test < TEST_COUNT; test++)
			report_test(test, backend);
	}
}
