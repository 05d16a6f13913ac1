/*
 * Times the GASNet API between ranks 0 and 1, and collectives over all ranks. It builds on any
 * GASNet-EX. Each sample lies between two probes of the floor, which tell the cores' placement.
 *
 *	GASNET_PSHM_NODES=2 gasnet-bench [ROW-PREFIX... | start]
 */
#include "rows.h"

#include <spawn.h>
#include <sys/wait.h>

#define SAMPLES 41
#define SAMPLE_NS 1000000
#define NEAR_LIMIT_NS 130   /* a slower hop means separate caches */
#define SIBLING_LIMIT_NS 35 /* a faster one means two threads of one core */
#define FLOOR_TRIPS 256

enum placement {
	NEAR,
	FAR,
	UNPROBED,
	PLACEMENTS
};

extern char **environ;

/* The time of one hop over a bare ring of cache lines, or 0 where that cannot be measured. */
static double probe_floor(void)
{
	static uint64_t hop;
	gasnett_tick_t start = 0;

	if (!theirs_mapped)
		return 0;
	for (int trip = -FLOOR_LINES; trip < FLOOR_TRIPS; trip++) {
		uint64_t *out = &theirs_mapped->floor[++hop % FLOOR_LINES].stamp;

		if (trip == 0)
			start = gasnett_ticks_now();
		if (rank == 0)
			__atomic_store_n(out, hop, __ATOMIC_RELEASE);
		for (int spins = 0; __atomic_load_n(&mine->floor[hop % FLOOR_LINES].stamp,
						    __ATOMIC_ACQUIRE) != hop;)
			if (++spins > 100000)
				gasnett_sched_yield();
		if (rank == 1)
			__atomic_store_n(out, hop, __ATOMIC_RELEASE);
	}
	return gasnett_ticks_to_ns(gasnett_ticks_now() - start) / (2.0 * FLOOR_TRIPS);
}

static enum placement placement_of(double floor)
{
	if (floor == 0)
		return UNPROBED;
	return floor < SIBLING_LIMIT_NS ? PLACEMENTS : floor < NEAR_LIMIT_NS ? NEAR : FAR;
}

static double time_row(const struct row *row, long iterations)
{
	barrier();
	gasnett_tick_t start = gasnett_ticks_now();

	row->run(row->size, iterations);
	double each = (double)gasnett_ticks_to_ns(gasnett_ticks_now() - start) / iterations;

	barrier();
	return each;
}

/* As many iterations as fill a sample, by rank 0's clock. */
static long calibrate(const struct row *row)
{
	long iterations = 2;

	time_row(row, iterations);
	for (int pass = 0; pass < 3; pass++) {
		iterations = 2 + (long)(SAMPLE_NS / 2.0 / (time_row(row, iterations) + 0.1)) * 2;
		gex_Event_Wait(gex_Coll_BroadcastNB(team, 0, &iterations, &iterations,
						    sizeof(iterations), 0));
	}
	return iterations;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double median(double *values, int count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[count / 2];
}

static void report(const char *name, enum placement placement, int count, double floor, double ns)
{
	static const char *const names[] = { "near", "far", "any" };

	printf("%-22s %-5s %8d %9.0f %12.1f\n", name, names[placement], count, floor, ns);
}

static void measure(const struct row *row)
{
	double times[PLACEMENTS][SAMPLES], floors[PLACEMENTS][SAMPLES];
	int counts[PLACEMENTS] = { 0 };
	long iterations = calibrate(row);
	double before = probe_floor();

	for (int sample = 0; sample < (iterations > 2 ? SAMPLES : SAMPLES / 8); sample++) {
		double each = time_row(row, iterations), after = probe_floor();
		enum placement placement = placement_of(before);

		if (placement != PLACEMENTS && placement == placement_of(after)) {
			floors[placement][counts[placement]] = (before + after) / 2;
			times[placement][counts[placement]++] = each;
		}
		before = after;
	}
	for (int at = 0; rank == 0 && at < PLACEMENTS; at++)
		if (counts[at] >= 3)
			report(row->name, at, counts[at], median(floors[at], counts[at]),
			       median(times[at], counts[at]));
}

/* Times whole jobs that only start, attach a segment and exit. */
static int measure_start(void)
{
	char *arguments[] = { (char *)gasnett_exe_name(), "nothing", NULL };
	double times[5];

	for (int sample = 0; sample < 5; sample++) {
		gasnett_tick_t start = gasnett_ticks_now();
		pid_t job;
		int status;

		if (posix_spawn(&job, arguments[0], NULL, NULL, arguments, environ) ||
		    waitpid(job, &status, 0) < 0 || status)
			gasnett_fatalerror("the job failed");
		times[sample] = gasnett_ticks_to_ns(gasnett_ticks_now() - start);
	}
	report("start", UNPROBED, 5, 0, median(times, 5));
	return 0;
}

static bool chosen(const char *name, int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (!strncmp(name, argv[i], strlen(argv[i])))
			return true;
	return argc == 1;
}

int main(int argc, char **argv)
{
	bool any = false;

	if (argc == 2 && !strcmp(argv[1], "start"))
		return measure_start();
	set_up(&argc, &argv);
	if (argc == 2 && !strcmp(argv[1], "nothing")) {
		barrier();
		gasnet_exit(0);
	}

	fill_buffers();
	if (rank == 0)
		printf("# %-20s %-5s %8s %9s %12s\n", "row", "cores", "samples", "floor ns",
		       "ns each");
	for (size_t i = 0; i < row_count; i++) {
		if (chosen(rows[i].name, argc, argv)) {
			measure(&rows[i]);
			any = true;
		}
	}
	if (!any && rank == 0)
		fprintf(stderr, "no row starts with '%s'\n", argv[1]);
	fflush(stdout);
	barrier();
	gasnet_exit(any ? 0 : 2);
}
