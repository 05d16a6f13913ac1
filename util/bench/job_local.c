/* The launcher for one host: forks and pins fresh ranks for each job, and watches over them. */
#include "job_local.h"

#include "clock.h"
#include "job.h"

#include <errno.h>
#include <hwloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct board {
	atomic_uint arrived;
	atomic_uint generation; /* of the barrier; also the sign of life that the parent watches */
	atomic_bool failed;
	char cause[JOB_TEXT_SIZE];
	pthread_barrier_t reunion;
	char slots[];
};

static hwloc_topology_t topology;
static const struct job_request *request;
static struct board *board;
static bool is_rank;
static bool crashed;

static unsigned core_count(void)
{
	return hwloc_get_nbobjs_by_depth(topology,
					 hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE));
}

static void bind_rank(void)
{
	int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
	hwloc_bitmap_t cores = hwloc_bitmap_alloc();

	for (unsigned thread = 0; thread < request->threads; thread++) {
		unsigned index = (job.rank * request->threads + thread) % core_count();

		hwloc_bitmap_or(cores, cores,
				hwloc_get_obj_by_depth(topology, depth, index)->cpuset);
	}
	if (hwloc_set_cpubind(topology, cores, HWLOC_CPUBIND_PROCESS))
		job_fail("cannot bind rank %u to a core: %s", job.rank, strerror(errno));
	hwloc_bitmap_free(cores);
}

static void set_ranks(unsigned ranks)
{
	job.ranks = ranks;
	job.spins = ranks * request->threads > core_count() ? JOB_SPINS_CROWDED : JOB_SPINS_ALONE;
}

static void meet(void)
{
	unsigned generation = atomic_load(&board->generation);
	unsigned empty_polls = 0;

	if (atomic_fetch_add(&board->arrived, 1) + 1 == job.ranks) {
		atomic_store(&board->arrived, 0);
		atomic_store(&board->generation, generation + 1);
	}
	while (atomic_load(&board->generation) == generation) {
		if (job.idle)
			job.idle(job.idle_argument);
		job_relax(&empty_polls);
	}
}

static void gather(const void *mine, size_t size, void *all)
{
	memcpy(board->slots + job.rank * size, mine, size);
	meet();
	memcpy(all, board->slots, job.ranks * size);
	if (size)
		meet();
}

static void narrow(unsigned ranks)
{
	meet();
	/* Those who stay must not start the next barrier while the others still watch this one. */
	pthread_barrier_wait(&board->reunion);
	set_ranks(ranks);
}

static void widen(void)
{
	pthread_barrier_wait(&board->reunion);
	set_ranks(request->ranks);
}

/* SIGTERM rather than an exit, because libfabric's shm removes its files in a signal handler. */
static void abort_rank(const char *cause)
{
	if (!is_rank)
		return;
	if (!atomic_exchange(&board->failed, true))
		snprintf(board->cause, sizeof(board->cause), "%s", cause);
	raise(SIGTERM);
	_exit(EXIT_FAILURE);
}

static _Noreturn void become_rank(unsigned rank, const sigset_t *signals)
{
	is_rank = true;
	job.rank = rank;
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	sigprocmask(SIG_SETMASK, signals, NULL);
	set_ranks(request->ranks);
	bind_rank();
	request->body(request->argument);
	_exit(EXIT_SUCCESS);
}

/* Waits a moment, then reaps the ranks that have ended. Returns how many are left. */
static unsigned reap(pid_t *ranks, char failure[JOB_TEXT_SIZE])
{
	const struct timespec moment = { .tv_nsec = 200000000 };
	unsigned left = 0;
	sigset_t child;
	int status;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigtimedwait(&child, NULL, &moment);
	for (unsigned rank = 0; rank < request->ranks; rank++) {
		if (!ranks[rank])
			continue;
		if (waitpid(ranks[rank], &status, WNOHANG) <= 0) {
			left++;
			continue;
		}
		ranks[rank] = 0;
		if (!status || failure[0])
			continue;
		/* A crash is the cause, whatever the rank's peers went on to say. */
		if (WIFSIGNALED(status) && WTERMSIG(status) != SIGTERM)
			crashed = true;
		if (WIFSIGNALED(status))
			snprintf(failure, JOB_TEXT_SIZE, "rank %u died: %s", rank,
				 strsignal(WTERMSIG(status)));
		else
			snprintf(failure, JOB_TEXT_SIZE, "rank %u exited with status %d", rank,
				 WEXITSTATUS(status));
	}
	return left;
}

static void supervise(pid_t *ranks, char failure[JOB_TEXT_SIZE])
{
	int64_t last_sign = clock_nanoseconds();
	unsigned generation = 0;

	while (!failure[0] && reap(ranks, failure)) {
		if (generation != atomic_load(&board->generation)) {
			generation = atomic_load(&board->generation);
			last_sign = clock_nanoseconds();
		} else if (clock_nanoseconds() - last_sign > request->patience * 1000000000LL) {
			snprintf(failure, JOB_TEXT_SIZE, "no progress for %u s", request->patience);
		}
	}
}

static void signal_ranks(const pid_t *ranks, int number)
{
	for (unsigned rank = 0; rank < request->ranks; rank++)
		if (ranks[rank])
			kill(ranks[rank], number);
}

static void end_ranks(pid_t *ranks, char failure[JOB_TEXT_SIZE])
{
	int64_t deadline = clock_nanoseconds() + 2000000000;

	/* What ranks say after this is only that their peers are being ended. */
	if (board->cause[0] && !crashed)
		memcpy(failure, board->cause, JOB_TEXT_SIZE);
	signal_ranks(ranks, SIGTERM);
	while (reap(ranks, failure))
		if (clock_nanoseconds() > deadline)
			signal_ranks(ranks, SIGKILL);
}

static bool run(const struct job_request *next, char failure[JOB_TEXT_SIZE])
{
	size_t board_size = sizeof(*board) + (size_t)next->ranks * JOB_MAX_GATHER;
	pid_t *ranks = job_allocate(next->ranks, sizeof(*ranks));
	pthread_barrierattr_t shared;
	sigset_t child, before;

	request = next;
	board = job_shared_memory(board_size);
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&board->reunion, &shared, request->ranks);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, &before);
	fflush(NULL);

	failure[0] = '\0';
	crashed = false;
	for (unsigned rank = 0; rank < request->ranks && !failure[0]; rank++) {
		pid_t pid = fork();

		if (!pid)
			become_rank(rank, &before);
		if (pid > 0)
			ranks[rank] = pid;
		else
			snprintf(failure, JOB_TEXT_SIZE, "cannot fork: %s", strerror(errno));
	}
	supervise(ranks, failure);
	if (failure[0])
		end_ranks(ranks, failure);

	sigprocmask(SIG_SETMASK, &before, NULL);
	munmap(board, board_size);
	free(ranks);
	return !failure[0];
}

static void finish(void)
{
	hwloc_topology_destroy(topology);
}

void job_start_local(void)
{
	static const struct launcher launcher = { run, gather, narrow, widen, abort_rank, finish };

	if (hwloc_topology_init(&topology) ||
	    hwloc_topology_set_flags(topology,
				     HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
					     HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING) ||
	    hwloc_topology_load(topology))
		job_fail("cannot read the machine's topology: %s", strerror(errno));
	job.launcher = &launcher;
}
