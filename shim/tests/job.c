/* Runs whole jobs for the shim's tests, and checks that they leave no process behind. */
#include "job.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_US 5000
#define HANG_TICKS (60 * 200)
#define STRAGGLER_TICKS (10 * 200)

/* Jobs stay on this host's loopback, and do not inherit the settings under test. */
static const char preamble[] =
	"cd \"$WEFT_BUILDDIR\" || exit 125; unset FI_PROVIDER GASNET_PSHM_NODES GASNET_MAX_SEGSIZE;"
	"unset GASNET_SSH_SERVERS GASNET_SSH_NODEFILE GASNET_NODEFILE PBS_NODEFILE LSB_HOSTS "
	"PE_HOSTFILE SLURM_JOB_ID SLURM_STEP_NUM_TASKS;"
	"export HYDRA_IFACE=lo HYDRA_LAUNCHER=fork;"
	"export FI_TCP_IFACE=lo FI_SOCKETS_IFACE=lo FI_UDP_IFACE=lo GASNET_BIND=no;"
	"export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 "
	"OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_plm_rsh_agent=false "
	"OMPI_MCA_rmaps_base_oversubscribe=1;"
	"PATH=\"$PWD/util:$PWD/shim/tests:$PATH\"; ulimit -c 0;";

__attribute__((format(printf, 2, 0))) static void start(struct job *job, const char *format,
							va_list arguments)
{
	char command[sizeof(preamble) + sizeof(job->command)];

	vsnprintf(job->command, sizeof(job->command), format, arguments);
	snprintf(command, sizeof(command), "%s%s", preamble, job->command);
	/* Orphans then become this process's children, and can be counted. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	job->log = tmpfile();
	cr_assert(job->log);
	job->process = fork();
	cr_assert_geq(job->process, 0);
	if (job->process)
		return;
	setpgid(0, 0);
	signal(SIGINT, SIG_DFL);
	dup2(fileno(job->log), STDOUT_FILENO);
	dup2(fileno(job->log), STDERR_FILENO);
	execl("/bin/sh", "sh", "-c", command, NULL);
	_exit(127);
}

void job_start(struct job *job, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	start(job, format, arguments);
	va_end(arguments);
}

static const char *read_output(struct job *job)
{
	ssize_t length = pread(fileno(job->log), job->output, sizeof(job->output) - 1, 0);

	job->output[length > 0 ? length : 0] = '\0';
	return job->output;
}

static void tick(struct job *job, int *ticks_left, const char *complaint)
{
	if (--*ticks_left < 0) {
		kill(-job->process, SIGKILL);
		cr_assert_fail("%s: %s:\n%s", job->command, complaint, read_output(job));
	}
	usleep(TICK_US);
}

void job_await_output(struct job *job, const char *text)
{
	for (int ticks = HANG_TICKS; !strstr(read_output(job), text);)
		tick(job, &ticks, "the output never came");
}

void job_finish(struct job *job)
{
	int status;

	for (int ticks = HANG_TICKS; !waitpid(job->process, &status, WNOHANG);)
		tick(job, &ticks, "the job hangs");
	job->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	for (int ticks = STRAGGLER_TICKS; waitpid(-1, NULL, WNOHANG) >= 0;)
		tick(job, &ticks, "a process outlived the job");
	read_output(job);
	fclose(job->log);
}

const char *job_expect(int status, const char *text, const char *format, ...)
{
	static struct job job;
	va_list arguments;

	va_start(arguments, format);
	start(&job, format, arguments);
	va_end(arguments);
	job_finish(&job);
	cr_assert_eq(job.status, status, "%s: status %d, not %d:\n%s", job.command, job.status,
		     status, job.output);
	cr_assert(strstr(job.output, text), "%s: no \"%s\" in:\n%s", job.command, text, job.output);
	return job.output;
}

bool job_can_run(const char *program)
{
	struct job job;

	job_start(&job, "command -v %s", program);
	job_finish(&job);
	return job.status == 0;
}

void job_needs(const char *launcher)
{
#if !defined(WEFT_HAVE_PMIX) || !defined(WEFT_HAVE_MPI)
	if (!strcmp(launcher, "mpirun"))
		cr_skip_test("needs PMIx and Open MPI");
#endif
	if (!job_can_run(launcher))
		cr_skip_test("needs %s", launcher);
}
