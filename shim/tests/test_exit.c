/* How jobs end, and go on after a death, under each kind of launcher. */
#include "job.h"

#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <string.h>

/* Settings that shorten the wait for a rank which is meant to be late. */
#define NO_PATIENCE "GASNET_EXITTIMEOUT=0.1"
#define LITTLE_PATIENCE "GASNET_EXITTIMEOUT_MIN=1 GASNET_EXITTIMEOUT_FACTOR=0"

/* Criterion copies a parameter to the test's process, so it holds no pointers. */
struct launcher {
	char settings[32], command[16], program[16];
};

/* In the last, the ranks know of one another only what the provider and the launcher tell them. */
static struct launcher launchers[] = {
	{ "", "gasnetrun_smp", "rank-smp" },
	{ "", "mpiexec.hydra", "rank-smp" },
	{ "GASNET_SUPERNODE_MAXSIZE=1", "mpirun", "rank-ofi" },
};

#define ON_EVERY_LAUNCHER(name)                                                                    \
	ParameterizedTestParameters(parting, name)                                                 \
	{                                                                                          \
		return cr_make_param_array(struct launcher, launchers,                             \
					   sizeof(launchers) / sizeof(*launchers));                \
	}                                                                                          \
	ParameterizedTest(struct launcher *launcher, parting, name)

static const char *expect(const struct launcher *launcher, const char *settings, int ranks,
			  const char *scenarios, int status, const char *text)
{
	job_needs(launcher->command);
	return job_expect(status, text, "%s %s %s -n %d %s %s", settings, launcher->settings,
			  launcher->command, ranks, launcher->program, scenarios);
}

ON_EVERY_LAUNCHER(an_exit_handler_outlasts_any_grace_and_keeps_its_status)
{
	const char *output = expect(launcher, NO_PATIENCE, 2, "slow-handler", 6, "profile written");

	cr_assert_not(strstr(output, "GASNet"), "%s", output);
}

ON_EVERY_LAUNCHER(a_failure_does_not_cut_short_the_last_handlers_of_another_rank)
{
	expect(launcher, "", 2, "slow-early-handler", 4, "profile written");
}

ON_EVERY_LAUNCHER(a_quit_handler_has_time_and_the_first_status_stands)
{
	const char *output =
		expect(launcher, LITTLE_PATIENCE, 2, "slow-quit fault=return", 0, "state saved");

	cr_assert(strstr(output, "rank 0 was here"), "%s", output);
	cr_assert(strstr(output, "sending SIGQUIT to rank 0, still running 1.0 s"), "%s", output);
}

ON_EVERY_LAUNCHER(a_rank_that_will_not_quit_is_killed_and_the_job_fails)
{
	expect(launcher, NO_PATIENCE, 2, "deaf fault=return-to-sleepers", 137,
	       "killing rank 0, still running");
}

ON_EVERY_LAUNCHER(an_exit_handler_that_waits_for_the_departed_ends)
{
	expect(launcher, NO_PATIENCE, 2, "lonely-handler", 3, "waits for ranks that have left");
}

ON_EVERY_LAUNCHER(a_signal_to_one_rank_reaches_the_quit_handlers_of_all)
{
	const char *output = expect(launcher, "", 2, "catch fault=signal-15", 12, "got SIGQUIT");

	cr_assert(strstr(strstr(output, "got SIGQUIT") + 1, "got SIGQUIT"), "%s", output);
}

Test(parting, the_default_grace_outlasts_a_second_of_work)
{
	job_expect(0, "profile written", "gasnetrun_smp -n 2 rank-smp slow-rank");
}

Test(parting, the_grace_grows_with_the_job_and_is_at_least_gasnets)
{
	job_expect(0, "GASNET_EXITTIMEOUT = 2.2 ",
		   "GASNET_VERBOSEENV=1 gasnetrun_smp -n 2 rank-smp");
	job_expect(0, "GASNET_EXITTIMEOUT = 4 ",
		   "GASNET_VERBOSEENV=1 gasnetrun_smp -n 20 rank-smp");
	job_needs("mpiexec.hydra");
	job_expect(0, "GASNET_EXITTIMEOUT = 11 ",
		   "GASNET_VERBOSEENV=1 mpiexec.hydra -n 4 rank-ofi");
}

Test(parting, a_quit_handler_outlives_its_wrapper_and_a_further_signal)
{
	job_expect(128 + 9, "state saved",
		   "gasnetrun_smp -n 2 sh -c 'rank-smp interrupted-quit fault=signal-9 & wait $!'");
}

Test(deaths, the_first_query_reports_one)
{
	job_expect(0, "passed", "gasnetrun_smp -n 3 rank-smp first-query");
}

Test(deaths, puts_to_a_dead_neighbour_fail)
{
	job_expect(0, "passed", "gasnetrun_smp -n 2 rank-smp put-to-the-dead");
}

Test(deaths, a_wrapper_hides_none)
{
	job_expect(0, "killed by signal 9 (Killed); the others go on",
		   "gasnetrun_smp -n 3 sh -c 'rank-smp wait-for-the-dead; exit $?'");
	job_expect(0, "rank 2 has died; the others go on",
		   "gasnetrun_smp -n 3 sh -c 'rank-smp wait-for-the-dead; true'");
}

Test(deaths, an_error_still_ends_the_job)
{
	job_expect(1, "out of range",
		   "gasnetrun_smp -n 2 sh -c 'rank-smp survive fault=rank; true'");
}

/* This mpiexec, like srun, lets the others run on. */
Test(deaths, a_crash_ends_a_job_that_its_launcher_would_leave_hanging)
{
	const char *command = "mpiexec.hydra -disable-auto-cleanup -n 3 sh -c";

	job_needs("mpiexec.hydra");
	job_expect(0, "rank 2 has died, so the others get SIGQUIT",
		   "%s 'trap \"\" USR1; rank-smp fault=signal-9'; true", command);
	job_expect(0, "rank 2 has died, or cannot be reached",
		   "GASNET_SUPERNODE_MAXSIZE=1 %s 'trap \"\" USR1; rank-ofi fault=signal-9'; true",
		   command);
}

/* The job's status is mpirun's business, and differs between its versions. */
static void expect_survival_under_mpirun(const char *settings, const char *wrapper)
{
	const char *output;

	job_needs("mpirun");
	output = job_expect(0, "passed",
			    "FI_PROVIDER=tcp %s mpirun --enable-recovery -n 3 %s rank-ofi "
			    "wait-for-the-dead; true",
			    settings, wrapper);
	cr_assert_not(strstr(output, "GASNet"), "%s", output);
}

Test(deaths, survivors_go_on_over_tcp_under_mpirun)
{
	expect_survival_under_mpirun("", "");
	expect_survival_under_mpirun("GASNET_SUPERNODE_MAXSIZE=1", "");
}

/* Ranks that cannot see one another's processes are as good as on different hosts. */
Test(deaths, survivors_go_on_over_tcp_between_hosts)
{
	const char *wrapper = "unshare -cpf --mount-proc sh -c '\"$@\"; exit $?' sh";
	struct job job;

	job_start(&job, "%s true", wrapper);
	job_finish(&job);
	if (job.status)
		cr_skip_test("cannot make a PID namespace");
	expect_survival_under_mpirun("", wrapper);
}
