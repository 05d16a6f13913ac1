/* Runs the scenarios of rank.c, the examples and the benchmark as real jobs. */
#include "../job.h"

#include <criterion/criterion.h>
#include <sched.h>
#include <stdlib.h>

#define JOB "tests/upper/rank "
#define COLLECTIVES                                                                                \
	"barrier names delivery random operators in-flight split create prototypes threads"
#define NON_CONTIGUOUS "vector indexed strided legacy peer-completion"

/* How the ranks reach one another. */
#define MAPPED "FI_PROVIDER=weft"
#define MIXED "FI_PROVIDER=weft GASNET_SUPERNODE_MAXSIZE=2"
#define UNMAPPED "FI_PROVIDER=weft GASNET_SUPERNODE_MAXSIZE=1"
#define TCP "FI_PROVIDER=tcp FI_TCP_IFACE=lo GASNET_SUPERNODE_MAXSIZE=1"
#define ROOMY MAPPED " TEST_HAS_MANY_CORES=1"
#define CROWDED MAPPED " taskset -c $(cut -d' ' -f39 /proc/self/stat)"

static void expect_job(const char *settings, int ranks, const char *program, int status,
		       const char *phrase)
{
	job_expect(status, phrase, "%s util/gasnetrun_ofi -n %d shim/%s", settings, ranks, program);
}

static void expect_on_every_path(int ranks, const char *program, const char *phrase)
{
	static const char *const paths[] = { MAPPED, MIXED, UNMAPPED, TCP };

	for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++)
		expect_job(paths[i], ranks, program, 0, phrase);
}

Test(collectives, hold_for_one_and_two_ranks)
{
	expect_job(MAPPED, 1, JOB COLLECTIVES, 0, "passed");
	expect_job(MAPPED, 2, JOB COLLECTIVES, 0, "passed");
}

Test(collectives, hold_on_every_path)
{
	expect_on_every_path(5, JOB COLLECTIVES, "passed");
}

Test(collectives, hold_when_the_wide_tree_has_two_levels)
{
	expect_job(MIXED, 11, JOB "barrier names random in-flight prototypes long-requests", 0,
		   "passed");
}

Test(collectives, hold_on_a_crowded_host)
{
	expect_job(CROWDED, 10, JOB "barrier names random in-flight split", 0, "passed");
}

Test(calls, immediate_ones_are_refused_and_never_wait)
{
	expect_job(CROWDED, 2, JOB "immediate", 0, "passed");
	expect_on_every_path(2, JOB "immediate", "passed");
}

Test(calls, a_barrier_does_not_wait_for_a_rank_that_has_notified)
{
	expect_job(CROWDED, 10, JOB "split-barrier", 0, "passed");
	expect_on_every_path(3, JOB "split-barrier", "passed");
}

Test(calls, a_barrier_does_not_overtake_requests)
{
	expect_job(MAPPED, 2, JOB "long-requests", 0, "passed");
	expect_on_every_path(3, JOB "long-requests", "passed");
}

Test(channels, quiet_ones_are_not_polled_and_still_lose_nothing)
{
	expect_job(ROOMY, 6, JOB "quiet-senders", 0, "passed");
	expect_job(CROWDED, 70, JOB "quiet-senders", 0, "passed");
}

Test(channels, carry_every_call_when_each_rank_has_a_core)
{
	expect_job(ROOMY, 5, JOB "names random in-flight split long-requests many-replies", 0,
		   "passed");
}

Test(calls, immediate_transfers_are_refused_and_never_wait)
{
	expect_job(UNMAPPED, 2, JOB "immediate-transfers", 0, "passed");
	expect_job(TCP, 2, JOB "immediate-transfers", 0, "passed");
}

Test(calls, large_replies_do_not_deadlock)
{
	expect_job(MAPPED, 2, JOB "many-replies", 0, "passed");
	expect_job(CROWDED, 5, JOB "many-replies", 0, "passed");
}

Test(calls, a_dead_rank_holds_up_no_channel_and_no_bounce_buffer)
{
	expect_job(CROWDED, 3, JOB "sender-dies", 0, "passed");
}

Test(waits, keep_a_core_that_no_peer_needs)
{
	cpu_set_t cores;

	expect_job(CROWDED, 2, JOB "computing-poller", 0, "passed");
	cr_assert(!sched_getaffinity(0, sizeof(cores), &cores));
	expect_job(MAPPED, CPU_COUNT(&cores) > 1 ? 2 : 1, JOB "lone-waiter", 0, "passed");
}

Test(waits, give_a_shared_core_to_other_ranks_and_threads)
{
	expect_job(MAPPED, 2, JOB "shared-core", 0, "passed");
	expect_job(MAPPED, 1, JOB "pollers", 0, "passed");
}

Test(segments, everything_reaches_stack_heap_and_data)
{
	const char *phrase = "SEGMENT=EVERYTHING, up to 18446744073709551615 bytes";

	expect_job(MAPPED, 1, "tests/upper/everything", 0, phrase);
	expect_job(MAPPED, 3, "tests/upper/everything", 0, phrase);
	expect_job(TCP, 3, "tests/upper/everything", 0, phrase);
}

Test(segments, the_program_sets_the_limit_unless_the_environment_does)
{
	expect_job(MAPPED, 2, "tests/upper/large", 0, "SEGMENT=LARGE, up to 3145728 bytes");
	expect_job("GASNET_MAX_SEGSIZE=1M", 2, "tests/upper/large", 0, "up to 1048576 bytes");
}

Test(non_contiguous, transfers_match_the_model)
{
	expect_job(MAPPED, 1, JOB NON_CONTIGUOUS, 0, "passed");
	expect_on_every_path(3, JOB NON_CONTIGUOUS, "passed");
}

Test(extension, notifications_follow_their_data_and_waits_resume)
{
	expect_on_every_path(3, JOB "notify timeouts shrink", "passed");
}

Test(extension, a_death_fails_operations_and_survivors_form_a_team)
{
	expect_on_every_path(4, JOB "one-death", "passed");
}

Test(extension, survivors_agree_despite_a_second_death)
{
	expect_on_every_path(5, JOB "two-deaths", "passed");
}

Test(misuse, ends_the_job_with_the_cause)
{
	static const char *const cases[][2] = {
		{ JOB "bad-root", "gex_Coll_BroadcastNB: rank 77" },
		{ JOB "bad-operator", "GEX_OP_XOR is not a reduction of GEX_DT_DBL" },
		{ JOB "bad-element-size", "8 is not the size of the data type" },
		{ JOB "differing-sizes", "a broadcast of 16 bytes" },
		{ JOB "pair-as-team", "gex_TM_Pair is not a team" },
		{ JOB "second-notify", "the last barrier has not been waited for" },
		{ JOB "unequal-lists", "the destination has 8 bytes, but the source has 16" },
		{ JOB "stride-out-of-segment", "outside the segment" },
		{ JOB "bad-notification", "notification 65536 is past the last" },
		{ JOB "wrong-count",
		  "handler 200 (on_nothing), whose entry has 2 arguments, not 1" },
		{ JOB "wrong-category", "(on_nothing), whose entry lacks GEX_FLAG_AM_SHORT" },
		{ JOB "wrong-role", "(on_nothing), whose entry lacks GEX_FLAG_AM_REQUEST" },
		{ JOB "no-exchange-target", "gasnet_coll_exchange_nb: the destination is NULL" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		expect_job(MAPPED, 2, cases[i][0], 1, cases[i][1]);
}

Test(misuse, collectives_that_differ_end_the_job_and_do_not_hang)
{
	expect_job(MAPPED, 2, JOB "word-or-array", 1, "the members' calls differ");
	expect_job(MAPPED, 2, JOB "short-message", 1, "a broadcast of 200 bytes with root 0");
	expect_job(TCP, 3, JOB "short-message", 1, "a broadcast of 100 bytes with root 0");
	expect_job(MIXED, 3, JOB "tree-or-ring", 1, "a reduction to all of 800000 bytes");
	expect_job(MAPPED, 2, JOB "differing-roots", 1, "a broadcast of 8 bytes with root 1");
	expect_job(UNMAPPED, 2, JOB "differing-then-destroyed", 1, "the members' calls differ");
}

Test(collectives, large_broadcasts_among_neighbours)
{
	expect_job(MAPPED, 3, JOB "large", 0, "passed");
}

Test(collectives, a_late_member_is_questioned_and_found_to_agree)
{
	expect_job(MIXED, 3, JOB "late", 0, "passed");
}

/* A cell is the steps, and the most messages that one rank sends. */
Test(collectives, steps_and_messages_grow_with_the_logarithm_of_the_ranks)
{
	static const char *const rows[] = { "barrier",      "broadcast-8",  "reduce-one-8",
					    "reduce-all-8", "broadcast-4K", "reduce-all-4K" };
	const char *table = job_expect(0, "", "shim/bench/collective-counts 8 64 512 4096");

	for (size_t row = 0; row < sizeof(rows) / sizeof(*rows); row++) {
		char *next = strstr(table, rows[row]);

		cr_assert(next, "%s", table);
		next += strlen(rows[row]);
		for (long logarithm = 3; logarithm <= 12; logarithm += 3) {
			long steps = strtol(next, &next, 10), sent = strtol(next + 1, &next, 10);

			cr_assert(steps > 0 && steps <= 2 * logarithm, "%s", table);
			cr_assert(sent > 0 && sent <= 4 * logarithm, "%s", table);
		}
	}
}

Test(examples, get_the_right_answers)
{
	static const char *const programs[] = { "examples/heat 16 50", "examples/transpose 64 3",
						"examples/random_access 5000" };

	for (size_t i = 0; i < sizeof(programs) / sizeof(*programs); i++) {
		expect_job(MAPPED, 1, programs[i], 0, "correct");
		expect_job(MIXED, 3, programs[i], 0, "correct");
	}
	expect_job(MAPPED, 2, "examples/heat many", 2, "usage");
}

Test(examples, checkpoint_outlives_any_rank)
{
	expect_job(MAPPED, 2, "examples/checkpoint 0 5", 0, "1 go on from step 0");
	expect_job(MAPPED, 4, "examples/checkpoint 3 140", 0, "3 go on from step 120");
	expect_job(UNMAPPED, 3, "examples/checkpoint", 0, "2 ranks");
}

Test(benchmark, runs_and_verifies_its_rows)
{
	expect_job(MAPPED, 3,
		   "bench/gasnet-bench am-short strided indexed-put-8 vector-put-8 reduce-8", 0,
		   "reduce-8");
}
