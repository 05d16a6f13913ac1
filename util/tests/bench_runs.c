/* weft-bench as a command. Figures are never judged, only that they are there. */
#include "command.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define QUICK "weft-bench --time 0 --passes 1 "
#define EVERY_PATTERN                                                                              \
	"latency stream two-way threads fan-in all-to-all posted unexpected write read "           \
	"write-stream read-stream fetch-add add busy-target busy-initiator loggp register "        \
	"start-up"

TestSuite(bench, .timeout = 300);

static void expect_all_measured(const struct outcome *outcome)
{
	expect_outcome(outcome, 0, "Medians of");
	cr_expect_null(strstr(outcome->text, "declined"), "%s", outcome->text);
}

Test(bench, every_pattern_runs_on_weft)
{
	expect_all_measured(run(QUICK "-p weft -s 40 " EVERY_PATTERN));
}

Test(bench, large_touched_and_misaligned_buffers_arrive)
{
	expect_all_measured(run(QUICK "-p weft -s 100001 --touch --offset 3 --memory shareable "
				      "two-way write read-stream"));
}

Test(bench, every_route_runs_on_weft)
{
	static const char *const routes[] = { "--api untagged",     "--api multi-receive",
					      "--completion block", "--completion counter",
					      "--iovecs 3",         "--thread-safe" };

	for (size_t i = 0; i < sizeof(routes) / sizeof(*routes); i++)
		expect_all_measured(run(QUICK "-p weft -s 30K stream %s", routes[i]));
}

Test(bench, more_ranks_than_a_pair_run)
{
	expect_all_measured(run(QUICK "-p weft -n 5 -s 8 latency fan-in all-to-all start-up"));
}

Test(bench, ucx_runs)
{
#ifdef WEFT_HAVE_UCX
	expect_all_measured(run(QUICK "-p ucx -s 8 stream write fetch-add"));
#else
	cr_skip_test("built without UCX");
#endif
}

Test(bench, runs_under_a_launcher)
{
#if defined(WEFT_HAVE_PMIX) && defined(WEFT_HAVE_MPI)
	/* libpmix leaks a few strings of its own. */
	expect_all_measured(run("ASAN_OPTIONS=detect_leaks=0 "
				"mpirun --allow-run-as-root --oversubscribe -n 3 "
				"--mca oob_tcp_if_include lo " QUICK
				"-p weft -s 8 latency fan-in"));
#else
	cr_skip_test("built without PMIx or MPI");
#endif
}

Test(bench, runs_under_a_pmi_launcher)
{
	needs_program("mpiexec.hydra");
	expect_all_measured(
		run("mpiexec.hydra -launcher fork -iface lo -n 2 " QUICK "-p weft -s 8 latency"));
}

/* Whatever was measured, a line's ratio is that of its own figures, and decides its verdict. */
Test(bench, goals_are_held_against_the_figures)
{
	const struct outcome *outcome =
		run(QUICK "-p weft,shm goals RATE | awk '$1 == \"rate-8\" "
			  "{ print $(NF-6), $(NF-4), $(NF-2), $(NF-1), $NF }'");
	char *rest = (char *)outcome->text;
	double ours = strtod(rest, &rest), theirs = strtod(rest, &rest);
	double ratio = strtod(rest, &rest), target = strtod(rest + 1, &rest);

	cr_assert(ours > 0 && theirs > 0 && target > 1, "%s", outcome->text);
	cr_expect_float_eq(ratio, ours / theirs, 0.02 * ratio + 0.01, "%s", outcome->text);
	if (fabs(ratio - target) > 0.01)
		cr_expect_eq(!strncmp(rest, "x met", 5), ratio > target, "%s", outcome->text);
}

Test(bench, files_are_written)
{
	const struct outcome *outcome =
		run("cd \"$(mktemp -d)\" && " QUICK "-p weft -s 8 latency --csv c --json j && "
		    "cat c j; rm -r \"$PWD\"");

	expect_outcome(outcome, 0, "\n\"latency\",\"latency\",8,\"latency\",\"ns\",");
	expect_outcome(outcome, 0, "\"backend\": \"weft\"");
}

/* Leaves the text of the plot, and of what gnuplot says. */
static const struct outcome *plot(const char *arguments)
{
	const struct outcome *outcome;

	needs_program("gnuplot");
	outcome = run(QUICK "%s --svg - | grep -E '<text>|</svg>'", arguments);
	expect_outcome(outcome, 0, "</svg>");
	cr_expect_null(strcasestr(outcome->text, "warning"), "%s", outcome->text);
	return outcome;
}

Test(bench, sizes_and_goals_are_plotted)
{
	expect_outcome(plot("-p weft,absent -s 0,1K latency start-up"), 0, ">latency");
	expect_outcome(plot("-p weft goals latency-8"), 0, ">latency-8 (overhead)<");
}

Test(bench, a_missing_gnuplot_is_named)
{
	expect_outcome(run("PATH=$WEFT_BUILDDIR/util/bench weft-bench --svg /dev/null"), 1,
		       "--svg needs gnuplot");
}

Test(bench, records_alone_go_to_standard_output)
{
	const struct outcome *outcome =
		run(QUICK "-p weft -s 8 -t '1 ms' --timeout 5m latency --csv - 2>/dev/null");

	expect_outcome(outcome, 0, "\n\"latency\",");
	cr_expect(!strncmp(outcome->text, "pattern,", 8), "%s", outcome->text);
}

Test(bench, availability_is_plotted_against_bandwidth)
{
	const struct outcome *outcome = plot("-p weft -s 64K --work '0.5, 2' busy-target");

	expect_outcome(outcome, 0, "busy-target, heap memory, work 0.5\n");
	expect_outcome(outcome, 0, "busy-target, heap memory, work 2\n");
	expect_outcome(outcome, 0, ">busy-target, 64 KiB<");
}

Test(bench, a_missing_provider_is_named)
{
	expect_outcome(run(QUICK "-p weft,absent -s 8 latency"), 0, "absent declined latency");
	expect_outcome(run(QUICK "-p absent -s 8 latency"), 1, "no such provider");
}

/* The ranks are the children of a supervisor. */
static const struct outcome *signal_a_rank(const char *name, int timeout)
{
	return run("weft-bench -p weft -s 8 --passes 1 --time 200 --timeout %d latency & "
		   "for try in $(seq 600); do sleep 0.1; supervisor=$(pgrep -P $!) && "
		   "rank=$(pgrep -n -P $supervisor) && break; done; kill -%s $rank; wait $!",
		   timeout, name);
}

Test(bench, a_dead_rank_ends_the_job)
{
	expect_outcome(signal_a_rank("KILL", 60), 1, "weft FAILED in latency");
}

Test(bench, a_stalled_rank_ends_the_job)
{
	expect_outcome(signal_a_rank("STOP", 1), 1, "no progress for 1 s");
}

Test(bench, bad_arguments_are_explained)
{
	static const char *const cases[][2] = {
		{ "ping", "no pattern 'ping'" },
		{ "goals speed", "no row of the goals matches 'speed'" },
		{ "-s 8x", "--sizes '8x'" },
		{ "-s 17G", "sizes end at 16G" },
		{ "-s 16G -n 4096 all-to-all", "and this host has" },
		{ "-n 1", "--ranks takes a number from 2" },
		{ "-t 0,5", "--time takes 0 to 3600 seconds" },
		{ "-t 61m", "--time takes 0 to 3600 seconds" },
		{ "--work 1,x", "--work takes a number" },
		{ "--memory disk", "heap, shareable" },
		{ "-s 12 add", "multiples of 8" },
		{ "--api untagged posted", "--api applies to" },
		{ "-p weft/CMA", "PROVIDER/VARIABLE=VALUE" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		expect_outcome(run("weft-bench %s", cases[i][0]), 2, cases[i][1]);
	expect_outcome(run("weft-bench --csv /dev/null/x"), 1, "cannot write /dev/null/x");
}
