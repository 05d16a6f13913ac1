/* Has a supervisor start fresh ranks for each run, and pins them to neighbouring cores. */
#include "run.h"

#include <errno.h>
#include <hwloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct shared {
	struct job_failure failure;
	pthread_barrier_t reunion;
} * shared;

static hwloc_topology_t topology;
static const struct job_request *request;

static int core_depth(void)
{
	return hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
}

static unsigned core_count(void)
{
	return hwloc_get_nbobjs_by_depth(topology, core_depth());
}

/* The supervisor's own binding would spread the ranks as far apart as it can. */
static void bind_rank(void)
{
	hwloc_bitmap_t cores = hwloc_bitmap_alloc();

	for (unsigned thread = 0; thread < request->threads; thread++) {
		unsigned index = (job.rank * request->threads + thread) % core_count();

		hwloc_bitmap_or(cores, cores,
				hwloc_get_obj_by_depth(topology, core_depth(), index)->cpuset);
	}
	if (hwloc_set_cpubind(topology, cores, HWLOC_CPUBIND_PROCESS))
		job_fail("cannot bind rank %u to a core: %s", job.rank, strerror(errno));
	hwloc_bitmap_free(cores);
}

static void set_ranks(unsigned ranks)
{
	job.ranks = gexi_member.size = ranks;
	job.spins = ranks * request->threads > core_count() ? JOB_SPINS_CROWDED : JOB_SPINS_ALONE;
}

bool job_narrow(unsigned ranks)
{
	if (job.fixed_ranks)
		return true;
	job_barrier();
	/* Those who stay must not start to measure while the others still spin in that barrier. */
	pthread_barrier_wait(&shared->reunion);
	set_ranks(ranks);
	if (job.rank >= ranks)
		job_watch(0);
	return job.rank < ranks;
}

void job_widen(void)
{
	if (job.fixed_ranks)
		return;
	pthread_barrier_wait(&shared->reunion);
	set_ranks(request->ranks);
	job_watch(request->patience);
}

static void run_body(void)
{
	job_watch(request->patience);
	request->body(request->argument);
	/* Once a rank has exited, the others have only a grace time. */
	job_barrier();
	job_watch(0);
}

/* Libraries clean up on SIGTERM, and not on the supervisor's SIGQUIT. */
static void terminate(int signal_number)
{
	(void)signal_number;
	raise(SIGTERM);
}

static _Noreturn void run_supervised(void)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	job_prepare();
	gexi_fork_ranks(request->ranks, false);
	job.failure = &shared->failure;
	signal(SIGQUIT, terminate);
	job_enter(gexi_join_supervisor());
	set_ranks(request->ranks);
	bind_rank();
	run_body();
	_exit(EXIT_SUCCESS);
}

static void load_topology(void)
{
	if (hwloc_topology_init(&topology) ||
	    hwloc_topology_set_flags(topology,
				     HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
					     HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING) ||
	    hwloc_topology_load(topology))
		job_fail("cannot read the machine's topology: %s", strerror(errno));
}

/* A crash is the cause, whatever the rank's peers went on to say. */
static void explain(int status, char failure[JOB_TEXT_SIZE])
{
	int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);

	if (code > 128)
		snprintf(failure, JOB_TEXT_SIZE, "a rank died: %s", strsignal(code - 128));
	else if (shared->failure.cause[0])
		memcpy(failure, shared->failure.cause, JOB_TEXT_SIZE);
	else if (code)
		snprintf(failure, JOB_TEXT_SIZE, "the ranks ended with status %d", code);
}

static void run_forked(char failure[JOB_TEXT_SIZE])
{
	pthread_barrierattr_t attributes;
	pid_t supervisor;
	int status;

	if (!topology)
		load_topology();
	shared = job_shared_memory(sizeof(*shared));
	pthread_barrierattr_init(&attributes);
	pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->reunion, &attributes, request->ranks);
	fflush(NULL);
	supervisor = fork();
	if (!supervisor)
		run_supervised();
	if (supervisor > 0 && waitpid(supervisor, &status, 0) > 0)
		explain(status, failure);
	else
		snprintf(failure, JOB_TEXT_SIZE, "cannot run ranks: %s", strerror(errno));
	munmap(shared, sizeof(*shared));
}

bool job_run(const struct job_request *next, char failure[JOB_TEXT_SIZE])
{
	request = next;
	failure[0] = '\0';
	if (job.fixed_ranks)
		run_body();
	else
		run_forked(failure);
	return !failure[0];
}
