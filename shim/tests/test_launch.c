/* How jobs start and end. */
#include "job.h"

#include <criterion/criterion.h>
#include <sched.h>
#include <signal.h>

Test(launch, arguments_arrive_unchanged)
{
	job_expect(0, "argument <a  b>\nargument <it's \"$x\">\nargument <>\nargument <-n>\n",
		   "gasnetrun_smp -n 2 -c 0 -E A,B -- rank-smp 'a  b' \"it's \\\"\\$x\\\"\" '' -n");
}

Test(launch, bad_commands_are_explained)
{
	job_expect(2, "-n needs a positive number, not '-3'", "gasnetrun_smp -n -3 true");
	job_expect(2, "and a program", "gasnetrun_smp -n 2");
	job_expect(2, "unknown option '-q'", "gasnetrun_smp -q");
	job_expect(2, "up to 4096 ranks", "gasnetrun_smp -n 1000000 true");
	job_expect(2, "use the ofi conduit", "gasnetrun_smp -n 2 -N 2 true");
	job_expect(127, "cannot run ./absent", "gasnetrun_smp -n 2 ./absent");
}

Test(launch, jobs_that_span_hosts_go_to_mpirun)
{
	job_expect(0, "mpirun -n 5 --map-by ppr:3:node", "gasnetrun_ofi -t -n 5 -N 2 program");
	job_expect(0, "-x NAME program 'it'\\''s'",
		   "NAME=1 gasnetrun_ofi -t -n 2 -N 2 -E NAME program \"it's\"");
}

Test(launch, ranks_share_the_processors)
{
	cpu_set_t processors;
	char expected[32];

	sched_getaffinity(0, sizeof(processors), &processors);
	if (CPU_COUNT(&processors) < 2)
		cr_skip_test("one processor");
	job_expect(0, "1\n1\n", "unset OMP_NUM_THREADS; GASNET_BIND=yes gasnetrun_smp -n %d nproc",
		   CPU_COUNT(&processors));
	snprintf(expected, sizeof(expected), "%d\n", CPU_COUNT(&processors));
	job_expect(0, expected,
		   "unset OMP_NUM_THREADS; GASNET_BIND=yes gasnetrun_smp -n 2 -c 0 nproc");
	job_expect(0, " 1 processors", "unset GASNET_BIND; gasnetrun_smp -n %d rank-smp describe",
		   CPU_COUNT(&processors));
	/* A threaded rank gives its share back. */
	snprintf(expected, sizeof(expected), " %d processors", CPU_COUNT(&processors));
	job_expect(0, expected, "unset GASNET_BIND; gasnetrun_ofi -n 2 rank-ofi describe");
}

Test(ending, one_exit_raises_sigquit_on_the_others)
{
	job_expect(7, "got SIGQUIT", "gasnetrun_smp -n 3 rank-smp catch fault=exit");
}

Test(ending, buffered_output_is_kept)
{
	job_expect(0, "rank 0 was here", "GASNET_PSHM_NODES=3 rank-ofi fault=return");
}

Test(ending, exit_in_a_handler)
{
	job_expect(11, "ready", "gasnetrun_ofi -n 2 rank-ofi fault=exit-in-handler");
}

Test(ending, a_failure_outweighs_successes)
{
	job_expect(5, "", "GASNET_EXITTIMEOUT=60 GASNET_PSHM_NODES=3 rank-smp differ");
}

Test(ending, an_exit_handler_that_communicates_too_late)
{
	job_expect(0, "passed",
		   "GASNET_SUPERNODE_MAXSIZE=2 gasnetrun_ofi -n 3 rank-ofi late-barrier");
}

Test(ending, crash_or_kill)
{
	job_expect(128 + SIGABRT, "rank 2 was killed by signal 6",
		   "gasnetrun_smp -n 3 rank-smp fault=signal-6");
	job_expect(128 + SIGKILL, "rank 1 was killed by signal 9",
		   "FI_PROVIDER=tcp gasnetrun_ofi -n 2 rank-ofi fault=signal-9");
}

Test(ending, a_rank_that_never_joins)
{
	job_expect(3, "",
		   "gasnetrun_smp -n 2 sh -c 'case $WEFT_GASNET_RANK in 0,*) exit 3;; esac; "
		   "rank-smp'");
	job_expect(
		0, "",
		"gasnetrun_smp -n 2 sh -c 'case $WEFT_GASNET_RANK in 0,*) exit;; esac; rank-smp'");
}

static void interrupt(const char *command, int signal, bool whole_group)
{
	struct job job;

	job_start(&job, "exec %s", command);
	job_await_output(&job, "ready");
	kill(whole_group ? -job.process : job.process, signal);
	job_finish(&job);
	cr_assert_eq(job.status, 128 + signal, "status %d:\n%s", job.status, job.output);
}

Test(ending, control_c)
{
	interrupt("gasnetrun_smp -n 3 rank-smp fault=none", SIGINT, true);
}

Test(ending, launcher_terminated)
{
	interrupt("env GASNET_PSHM_NODES=2 rank-smp fault=none", SIGTERM, false);
}

/* A launcher that has sent SIGTERM waits for nothing but the process. */
Test(ending, a_quit_handler_does_not_wait_for_the_others_once_terminated)
{
	job_expect(12, "got SIGQUIT",
		   "GASNET_EXITTIMEOUT=1000 gasnetrun_smp -n 2 rank-smp catch fault=signal-15");
}

Test(ending, launcher_killed_behind_a_wrapper)
{
	interrupt("gasnetrun_smp -n 2 sh -c 'rank-smp fault=none; true'", SIGKILL, false);
}

static void needs_mpirun(void)
{
#if defined(WEFT_HAVE_PMIX) && defined(WEFT_HAVE_MPI)
	if (job_can_run("mpirun"))
		return;
#endif
	cr_skip_test("needs PMIx and Open MPI");
}

TestSuite(pmix, .init = needs_mpirun);

Test(pmix, runs_a_job)
{
	job_expect(0, "3 ranks, 1 hosts, 1 neighbourhoods",
		   "gasnetrun_ofi -spawner=mpi -n 3 -c 0 rank-ofi describe payloads transfers");
}

Test(pmix, one_exit_ends_the_job)
{
	job_expect(0, "rank 0 was here", "mpirun -n 3 rank-ofi fault=return");
	job_expect(7, "ready", "mpirun -n 2 rank-ofi fault=exit");
}

Test(pmix, mpi_starts_first_or_second)
{
	job_expect(0, "sums 3 and 3", "GASNET_EXITTIMEOUT=60 mpirun -n 3 with-mpi first");
	job_expect(0, "sums 3 and 3", "GASNET_EXITTIMEOUT=60 mpirun -n 3 with-mpi");
}
