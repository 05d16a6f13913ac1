/* weft-bench: measures each workload in several passes, then reports. */
#include "gnuplot.h"
#include "goals.h"
#include "job/clock.h"
#include "options.h"
#include "outside.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/size.h>

#define PROGRESS_LINE_NANOSECONDS 10000000000

static void prepare_environment(void)
{
	char ranks[16];

	/* It would hide the providers that it does not name. */
	unsetenv("FI_PROVIDER");
	if (job.hosts > 1) {
		/* rxm sizes its queues by this, and small devices refuse its default. */
		snprintf(ranks, sizeof(ranks), "%u", job.ranks);
		setenv("FI_UNIVERSE_SIZE", ranks, 0);
		return;
	}
	/* Ranks on one host have no business on the network, unless the user says so. */
	setenv("FI_TCP_IFACE", "lo", 0);
	setenv("FI_WEFT_TCP_INTERFACE", "lo", 0);
	setenv("FI_NET_IFACE", "lo", 0);
	setenv("FI_UDP_IFACE", "lo", 0);
	setenv("FI_SOCKETS_IFACE", "lo", 0);
	setenv("UCX_TLS", "sm,self", 0);
}

/* A launcher hides the terminal, so its ranks add a line now and then. */
static void show_progress(size_t done, size_t total, const struct workload *next)
{
	static int64_t last_line;
	char title[RESULTS_TEXT_SIZE], size[WEFT_SIZE_TEXT];
	bool in_place = isatty(STDERR_FILENO);
	int64_t now = clock_nanoseconds();

	if (!done)
		last_line = now;
	if (job.rank ||
	    !(in_place || (job.fixed_ranks && now - last_line > PROGRESS_LINE_NANOSECONDS)))
		return;
	last_line = now;
	if (in_place)
		fputs("\r\033[K", stderr);
	if (next)
		fprintf(stderr, "%3zu%% %.55s, %s%s", 100 * done / total,
			results_describe(next, title), weft_format_size(next->size, size),
			in_place ? "" : "\n");
}

static void measure(const struct options *options)
{
	const struct results *results = &options->results;
	size_t total = options->passes * results->count;

	for (size_t done = 0; done < total; done++) {
		struct measurement *measurement = &results->measurements[done % results->count];
		const struct workload *workload = &measurement->workload;

		/* A ceiling on memory does not depend on placement, and takes long to measure. */
		if (done >= results->count && workload->goal &&
		    workload->goal->kind == GOAL_CEILING)
			continue;
		show_progress(done, total, workload);
		sampler_measure(&options->sampling, measurement);
	}
	show_progress(total, total, NULL);
}

/* Opened before the measurements, so that a wrong path or a missing gnuplot costs no time. */
static void open_outputs(const struct options *options, FILE **files)
{
	if (options->paths[OUTPUT_SVG] && !job.rank)
		gnuplot_require();
	for (int output = 0; output < OUTPUT_COUNT && !job.rank; output++) {
		const char *path = options->paths[output];

		if (path && !(files[output] = strcmp(path, "-") ? fopen(path, "we") : stdout))
			job_fail("cannot write %s: %s", path, strerror(errno));
	}
}

static void report(const struct options *options, FILE **files)
{
	report_writer *const writers[OUTPUT_COUNT] = { report_csv, report_json,
						       options->goals ? goals_plot : report_plot };
	FILE *table = stdout;

	for (int output = 0; output < OUTPUT_COUNT; output++)
		if (files[output] == stdout)
			table = stderr;
	(options->goals ? goals_table : report_table)(table, &options->results);
	report_notes(table, &options->results);
	fflush(table);
	for (int output = 0; output < OUTPUT_COUNT; output++) {
		if (!files[output])
			continue;
		writers[output](files[output], &options->results);
		if (ferror(files[output]) ||
		    (files[output] == stdout ? fflush : fclose)(files[output]))
			job_fail("cannot write %s: %s", options->paths[output], strerror(errno));
	}
}

/* A peer may decline, but nobody may break down, and the first back end must have run. */
static bool succeeded(const struct results *results)
{
	bool ran = false;

	for (size_t i = 0; i < results->count; i++) {
		const struct measurement *measurement = &results->measurements[i];

		for (unsigned backend = 0; backend < MAX_BACKENDS; backend++)
			if (measurement->failed[backend])
				return false;
		ran |= !measurement->excuses[0][0];
	}
	return ran;
}

int main(int argc, char **argv)
{
	FILE *files[OUTPUT_COUNT] = { 0 };
	struct options options;
	bool success;

	outside_join();
	options_parse(argc, argv, &options);
	prepare_environment();
	open_outputs(&options, files);
	measure(&options);
	if (!job.rank)
		report(&options, files);
	success = succeeded(&options.results);

	for (size_t i = 0; i < options.results.count; i++)
		free(options.results.measurements[i].samples);
	free(options.results.measurements);
	job_finish();
	return success ? EXIT_SUCCESS : EXIT_FAILURE;
}
