/* The command line, turned into a list of workloads and a way to sample them. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "results.h"

enum output {
	OUTPUT_CSV,
	OUTPUT_JSON,
	OUTPUT_SVG,
	OUTPUT_COUNT
};

struct options {
	struct sampling sampling;
	struct results results; /* with the workloads, and no samples yet */
	unsigned passes;
	const struct goal *table; /* of the goals */
	bool goals;
	const char *paths[OUTPUT_COUNT];
};

/* Exits with status 2 on bad input, and with 0 after --help or --version. */
void options_parse(int argc, char **argv, struct options *options);

#endif
