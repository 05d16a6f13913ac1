/* weft-run as a command, under the real launchers. */
#include "../tests/command.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#define WEFT_RUN "\"$WEFT_BUILDDIR/util/run/weft-run\" "
#define MPIRUN "mpirun.openmpi --oversubscribe --bind-to none --mca oob_tcp_if_include lo "
#define PROGRAM "\"$WEFT_BUILDDIR/fabtests-ext/mpi-check\""
#define IN_NEW_HOME "HOME=$(mktemp -d); trap 'rm -r $HOME' EXIT; "

static void set_up(void)
{
	unsetenv("FI_PROVIDER");
	setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", 1);
	setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", 1);
	/* Neither weft-run nor Open MPI frees its memory at exit. */
	setenv("ASAN_OPTIONS", "detect_leaks=0:verify_asan_link_order=0", 1);
}

TestSuite(weft_run, .init = set_up, .timeout = 300);

static void expect_silence_about(const struct outcome *outcome, const char *phrase)
{
	cr_expect_null(strstr(outcome->text, phrase), "'%s' is in:\n%s", phrase, outcome->text);
}

static void needs_open_mpi(void)
{
	needs_program("mpirun.openmpi");
	needs_program(PROGRAM);
}

Test(weft_run, puts_open_mpi_on_weft_and_leaves_nothing_behind)
{
	const struct outcome *outcome;

	needs_open_mpi();
	outcome = run(IN_NEW_HOME "FI_WEFT_STATS=1 " WEFT_RUN MPIRUN "-n 2 " PROGRAM
				  " && ls -A $HOME");
	expect_outcome(outcome, 0, "weft: stats: shm_links=");
	expect_silence_about(outcome, "weft-run");
}

/* `edit` filters the components on their way into a prefix like that of an installation. */
static const struct outcome *run_installed(const char *edit)
{
	return run(IN_NEW_HOME
		   "series=$(ompi_info --version | sed -n 's/^Open MPI "
		   "v\\([0-9]*[.][0-9]*\\).*/\\1/p'); "
		   "mkdir -p $HOME/weft/openmpi-$series; ln -s $FI_PROVIDER_PATH $HOME/libfabric; "
		   "for c in pml coll; do %s <$WEFT_BUILDDIR/shim/ompi/.libs/mca_${c}_weft.so "
		   ">$HOME/weft/openmpi-$series/mca_${c}_weft.so; done; "
		   "FI_PROVIDER_PATH=$HOME/libfabric FI_WEFT_STATS=1 " WEFT_RUN MPIRUN
		   "-n 2 sh -c 'echo pml is $OMPI_MCA_pml; exec \"$0\"' " PROGRAM,
		   edit);
}

Test(weft_run, takes_wefts_components_only_for_the_release_that_they_were_built_for)
{
	const struct outcome *outcome;

	needs_open_mpi();
	needs_program("$WEFT_BUILDDIR/shim/ompi/.libs/mca_pml_weft.so");
	outcome = run_installed("cat");
	expect_outcome(outcome, 0, "pml is weft");
	expect_outcome(outcome, 0, "weft: stats: shm_links=");
	expect_outcome(run_installed("sed 's/Open MPI v[0-9]/Open MPI v0/g'"), 0, "pml is cm");
}

Test(weft_run, keeps_a_users_choice_and_says_that_it_bypassed_weft)
{
	needs_open_mpi();
	expect_outcome(run(WEFT_RUN MPIRUN "--mca pml ob1 -n 2 " PROGRAM), 0,
		       "no rank used weft: you have set Open MPI's pml to ob1");
}

Test(weft_run, finds_choices_in_the_environment_and_in_the_users_file)
{
	const struct outcome *outcome;

	needs_open_mpi();
	expect_outcome(run(WEFT_RUN "--print mpirun.openmpi"), 0, "export OMPI_MCA_pml=");
	outcome = run("OMPI_MCA_pml=ucx " WEFT_RUN "--print mpirun.openmpi");
	expect_outcome(outcome, 0, "pml to ucx");
	expect_silence_about(outcome, "OMPI_MCA_pml=");
	expect_outcome(run(IN_NEW_HOME "mkdir $HOME/.openmpi; echo 'pml = ob1' "
				       ">$HOME/.openmpi/mca-params.conf; " WEFT_RUN
				       "--print mpirun.openmpi"),
		       0, "pml to ob1");
	outcome = run("FI_PROVIDER=tcp " WEFT_RUN "--print mpirun.openmpi");
	expect_outcome(outcome, 0, "you have set FI_PROVIDER=tcp");
	expect_silence_about(outcome, "export");
}

/* The agent stands for ssh, which passes no variable on. */
static void expect_on_another_host(const char *prefix, const char *arguments, const char *phrase)
{
	expect_outcome(run(IN_NEW_HOME
			   "printf '%%s\\n' '#!/bin/sh' 'shift; exec env -i PATH=$PATH sh -c "
			   "\"$*\"' >$HOME/agent; chmod +x $HOME/agent; HERE=1 %s " WEFT_RUN MPIRUN
			   "--mca plm_rsh_agent $HOME/agent --host 127.0.0.2:2 --mca "
			   "if_base_do_not_resolve 1 %s",
			   prefix, arguments),
		       0, phrase);
}

Test(weft_run, passes_the_settings_to_every_program_on_another_host)
{
	needs_open_mpi();
	expect_on_another_host("FI_WEFT_CMA=no",
			       "-n 1 true : -n 1 sh -c 'echo $FI_PROVIDER $FI_WEFT_CMA$HERE'",
			       "weft no\n");
	expect_on_another_host("FI_WEFT_CMA=no",
			       "-x FI_WEFT_CMA=0 -n 1 sh -c 'echo $FI_PROVIDER $FI_WEFT_CMA$HERE'",
			       "weft 0\n");
	expect_on_another_host("OMPI_MCA_mca_base_env_list=OWN=1",
			       "-n 1 sh -c 'echo $FI_PROVIDER $OWN$HERE'", "weft 1\n");
}

Test(weft_run, recognises_the_library_of_a_program_under_another_launcher)
{
	needs_open_mpi();
	expect_outcome(run(WEFT_RUN "--print env A=1 " PROGRAM), 0, "export OMPI_MCA_pml=");
}

Test(weft_run, says_when_mpich_has_no_libfabric)
{
	needs_program("mpiexec.mpich");
	if (run("mpiexec.mpich --version | grep -q \"with-device=ch4:ucx'\"")->status)
		cr_skip_test("needs an MPICH without libfabric");
	expect_outcome(run(WEFT_RUN "mpiexec.mpich -n 2 true"), 0,
		       "no rank used weft: this MPICH was built without libfabric");
}

Test(weft_run, leaves_arguments_input_and_status_as_they_are)
{
	expect_outcome(
		run("echo in | " WEFT_RUN
		    "sh -c 'read line; printf \"<%%s>\" $line \"$@\"; exit 7' sh 'a  b' '' '$x' :"),
		7, "<in><a  b><><$x><:>");
	expect_outcome(run(WEFT_RUN "sh -c 'kill -USR1 $$'; echo status $?"), 0, "status 138");
}

Test(weft_run, passes_a_signal_on_and_waits_for_the_job)
{
	expect_outcome(run(WEFT_RUN "sh -c 'trap \"echo cleaned up; exit 3\" TERM; kill $PPID; "
				    "while :; do sleep 0.1; done'"),
		       3, "cleaned up");
}

Test(weft_run, prints_settings_that_a_shell_reads_back)
{
	expect_outcome(run("eval \"$(" WEFT_RUN "--print env)\"; echo is $FI_PROVIDER"), 0,
		       "is weft\n");
}

Test(weft_run, puts_the_providers_folder_first_and_keeps_the_others)
{
	const struct outcome *outcome =
		run("FI_PROVIDER_PATH=\"/it's:$FI_PROVIDER_PATH\"; eval \"$(" WEFT_RUN
		    "--print env)\"; echo $FI_PROVIDER_PATH");

	expect_outcome(outcome, 0, ".libs:/it's:");
}

Test(weft_run, names_what_is_wrong_with_its_command_line)
{
	expect_outcome(run(WEFT_RUN), 125, "Usage:");
	expect_outcome(run(WEFT_RUN "-n 4 ./app"), 125, "Usage:");
	expect_outcome(run(WEFT_RUN "no-such-launcher -n 4"), 127,
		       "there is no program no-such-launcher");
}
