/* How jobs start and end. */
#include "job.h"

#include <criterion/criterion.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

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

static void needs_mpirun(void)
{
	job_needs("mpirun");
}

TestSuite(placement, .init = needs_mpirun);

/* The hosts are addresses of loopback, and the stand-in for ssh tells a rank which it is on. */
static void expect_places(const char *settings, const char *options, const char *places)
{
	job_expect(
		0, places,
		"export TMPDIR=$(mktemp -d) SSH=\"$WEFT_SRCDIR/shim/tests/ssh.sh\";"
		"export OMPI_MCA_plm_rsh_no_tree_spawn=1; cd $TMPDIR;"
		"printf '127.0.0.%%s slots=4 # a host\\n' 2 3 4 >hosts; %s gasnetrun_ofi %s "
		"sh -c 'echo $OMPI_COMM_WORLD_RANK${PLACE#127.0.0}' | sort | xargs; rm -r $TMPDIR",
		settings, options);
}

Test(placement, listed_hosts_get_even_blocks)
{
	expect_places("GASNET_SSH_CMD=$SSH GASNET_SSH_SERVERS='127.0.0.3, 127.0.0.3 127.0.0.2'",
		      "-spawner=ssh -n 5", "0.3 1.3 2.3 3.2 4.2\n");
	expect_places("GASNET_SSH_CMD=$SSH GASNET_NODEFILE=hosts", "-n 4", "0.2 1.2 2.3 3.4\n");
	expect_places("GASNET_SSH_CMD=$SSH GASNET_SSH_KEEPDUP=yes "
		      "GASNET_SSH_SERVERS=127.0.0.2,127.0.0.3,127.0.0.2,127.0.0.4",
		      "-n 3 -N 3", "0.2 1.3 2.2\n");
}

Test(placement, every_host_asked_for_is_used)
{
	expect_places("OMPI_MCA_plm_rsh_agent=$SSH OMPI_MCA_orte_default_hostfile=hosts",
		      "-n 4 -N 3", "0.2 1.2 2.3 3.4\n");
}

Test(launch, settings_reach_the_launcher)
{
	job_expect(0, "-x NAME program 'it'\\''s'",
		   "NAME=1 gasnetrun_ofi -t -n 2 -N 2 -E NAME program \"it's\"");
	job_expect(0, "plm_rsh_args '-x -o BatchMode=yes' --wdir /tmp",
		   "GASNET_SSH_SERVERS=a GASNET_SSH_OPTIONS=\"-x -o 'BatchMode yes'\" "
		   "GASNET_SSH_REMOTE_PATH=/tmp gasnetrun_ofi -t -n 2 program");
	job_expect(0, "ranks: program",
		   "GASNET_SSH_SERVERS=localhost gasnetrun_ofi -t -n 2 program");
}

Test(launch, an_allocation_decides_the_hosts)
{
	const char *slurm = "SLURM_JOB_ID=1 SLURMD_NODENAME=a SLURM_JOB_NUM_NODES";

	job_expect(0, "ranks: mpirun -n 4 -x", "%s=2 gasnetrun_ofi -t -n 4 program", slurm);
	job_expect(0, "ranks: program", "%s=1 gasnetrun_ofi -t -n 4 program", slurm);
	job_expect(0, "ranks: srun --mpi=pmi2 --ntasks=4 --nodes=2",
		   "%s=3 gasnetrun_ofi -t -spawner=pmi -n 4 -N 2 program", slurm);
	job_expect(0, "--host a,a,b --map-by seq",
		   "cd $(mktemp -d); echo 'printf \"a\\nb\\nc\\n\"' >scontrol; chmod +x scontrol;"
		   "PATH=.:$PATH %s=3 gasnetrun_ofi -t -n 3 -N 2 program; rm -r $PWD",
		   slurm);
	job_expect(2, "the allocation has 2", "%s=2 gasnetrun_ofi -n 4 -N 3 program", slurm);
	job_expect(0, "--host a,a,b", "LSB_HOSTS='a a b b' gasnetrun_ofi -t -n 3 program");
}

Test(launch, impossible_placements_are_refused)
{
	job_expect(2, "list them in GASNET_SSH_SERVERS", "gasnetrun_ofi -spawner=ssh -n 2 true");
	job_expect(2, "GASNET_SSH_SERVERS has 2",
		   "GASNET_SSH_SERVERS=a,b gasnetrun_ofi -t -n 4 -N 3 true");
	job_expect(2, "cannot read GASNET_NODEFILE=absent",
		   "GASNET_NODEFILE=absent gasnetrun_ofi -n 2 true");
	job_expect(2, "only 2 ranks", "gasnetrun_ofi -n 2 -N 3 true");
	job_expect(2, "fork spawner runs on one host",
		   "gasnetrun_ofi -spawner=fork -n 2 -N 2 true");
}

Test(launch, copies_that_cannot_meet_are_refused)
{
	job_expect(1, "add --mpi=pmi2", "SLURM_STEP_NUM_TASKS=2 rank-smp");
	job_expect(1, "PMI_SIZE=2, but offers neither", "PMI_RANK=1 PMI_SIZE=2 rank-smp");
	job_expect(1, "PMI_FD=99 is not a socket", "PMI_FD=99 PMI_RANK=1 PMI_SIZE=2 rank-smp");
	job_expect(1, "PMI_RANK='2' is not", "PMI_FD=99 PMI_RANK=2 PMI_SIZE=2 rank-smp");
	job_expect(0, "1 ranks", "SLURM_STEP_NUM_TASKS=1 rank-smp describe");
	job_expect(0, "2 ranks", "SLURM_STEP_NUM_TASKS=4 GASNET_PSHM_NODES=2 rank-smp describe");
}

Test(launch, joins_a_job_of_mpich)
{
	job_needs("mpiexec.hydra");
	/* Where srun has started mpiexec's daemons, the ranks inherit its variables. */
	job_expect(0, "3 ranks, 1 hosts, 2 neighbourhoods",
		   "PMIX_RANK=0 SLURM_STEP_NUM_TASKS=2 GASNET_SUPERNODE_MAXSIZE=2 "
		   "mpiexec.hydra -n 3 rank-ofi describe payloads transfers");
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

/* Rank 0 sleeps, and rank 1 waits in a GASNet call. */
Test(ending, ranks_that_are_made_to_quit_keep_their_output_and_are_named)
{
	const char *output = job_expect(7, "sending SIGQUIT to rank 0 and 1 more",
					"GASNET_PSHM_NODES=3 rank-smp fault=exit");

	cr_assert(strstr(output, "rank 0 was here") && strstr(output, "rank 1 was here"), "%s",
		  output);
}

Test(ending, exit_in_a_handler)
{
	job_expect(11, "ready", "gasnetrun_smp -n 2 rank-smp fault=exit-in-handler");
}

Test(ending, a_failure_outweighs_successes)
{
	job_expect(5, "", "GASNET_PSHM_NODES=3 rank-smp differ");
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

Test(ending, launcher_killed_behind_a_wrapper)
{
	interrupt("gasnetrun_smp -n 2 sh -c 'rank-smp fault=none; true'", SIGKILL, false);
}

TestSuite(pmix, .init = needs_mpirun);

Test(pmix, runs_a_job)
{
	job_expect(0, "3 ranks, 1 hosts, 1 neighbourhoods",
		   "gasnetrun_ofi -spawner=mpi -n 3 -c 0 rank-ofi describe payloads transfers");
}

Test(pmix, one_exit_ends_the_job)
{
	job_expect(7, "got SIGQUIT", "mpirun -n 3 rank-smp catch fault=exit");
}

/* job_finish waits for the ranks too. */
Test(pmix, ranks_do_not_outlive_a_killed_launcher)
{
	interrupt("mpirun -n 2 rank-smp fault=none", SIGKILL, false);
}

Test(pmix, mpi_starts_first_or_second)
{
	job_expect(0, "sums 3 and 3", "mpirun -n 3 with-mpi first");
	job_expect(0, "sums 3 and 3", "mpirun -n 3 with-mpi");
}
