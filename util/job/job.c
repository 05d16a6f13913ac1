/* A rank's failure, memory and small collectives. */
#include "job.h"

#include "launch/fence.h"
#include "launch/grace.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define CRASH_NOTICE_MICROSECONDS 100000
#define OUTSIDE_PAUSE_MILLISECONDS 1

struct job job = { .hosts = 1, .subject = "", .spins = JOB_SPINS_ALONE };

static unsigned empty_fence_polls;

/* SIGTERM rather than an exit, because libfabric's shm removes its files in a signal handler. */
static _Noreturn void fail_forked_rank(const char *cause)
{
	if (!atomic_exchange(&job.failure->claimed, true))
		strncat(job.failure->cause, cause, JOB_TEXT_SIZE - 1);
	/* If a peer's crash is behind this, the supervisor should see that first. */
	usleep(CRASH_NOTICE_MICROSECONDS);
	if (job.launcher)
		job.launcher->parting->fail(EXIT_FAILURE);
	raise(SIGTERM);
	_exit(EXIT_FAILURE);
}

static _Noreturn void fail(const char *cause)
{
	if (job.failure)
		fail_forked_rank(cause);
	if (!job.launcher) {
		fprintf(stderr, "%s: %s\n", program_invocation_short_name, cause);
		exit(EXIT_FAILURE);
	}
	gexi_say("rank %u: %s", job.rank, cause);
	if (job.launcher->abort)
		job.launcher->abort(EXIT_FAILURE);
	_exit(EXIT_FAILURE);
}

void job_fail(const char *format, ...)
{
	char cause[JOB_TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	fail(cause);
}

/* A launcher's abort is not safe in a handler, but it ends the other ranks when this one has gone.
 */
static void give_up(int signal_number)
{
	(void)signal_number;
	if (job.failure)
		job_fail("no progress for %u s", job.patience);
	gexi_say("no progress for %u s on %s", job.patience, job.subject);
	_exit(EXIT_FAILURE);
}

void job_watch(unsigned seconds)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = give_up }, NULL);
	alarm(job.patience = seconds);
}

/*
 * Peers may need this rank's back end to make progress before they can arrive. Forked ranks spin,
 * so that no core goes cold between samples. An outside launcher's daemon may need the core.
 */
static unsigned int work_in_fence(void)
{
	if (job.idle)
		job.idle(job.idle_argument);
	if (job.fixed_ranks)
		return OUTSIDE_PAUSE_MILLISECONDS;
	job_relax(&empty_fence_polls);
	return 0;
}

void job_prepare(void)
{
	gexi_member = (struct gexi_member){ .name = program_invocation_short_name,
					    .is_smp = true,
					    .fail = fail,
					    .idle = work_in_fence };
}

void job_enter(const struct gexi_launcher *launcher)
{
	job.launcher = launcher;
	job.rank = gexi_member.rank;
	job.ranks = gexi_member.size;
}

void job_finish(void)
{
	if (job.launcher && job.launcher->finalize)
		job.launcher->finalize();
}

void *job_shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		job_fail("cannot map %zu bytes: %s", size, strerror(errno));
	return memory;
}

void *job_allocate(size_t count, size_t size)
{
	void *memory = calloc(count ? count : 1, size ? size : 1);

	if (!memory)
		job_fail("out of memory");
	return memory;
}

static void begin_collective(void)
{
	empty_fence_polls = 0;
	alarm(job.patience);
}

void job_barrier(void)
{
	begin_collective();
	gexi_launcher_barrier(job.launcher);
}

void job_gather(const void *mine, size_t size, void *all)
{
	char *pieces = job_allocate(job.ranks, MIN(size, GEXI_EXCHANGE_LIMIT));

	begin_collective();
	for (size_t done = 0; done < size; done += GEXI_EXCHANGE_LIMIT) {
		size_t piece = MIN(size - done, GEXI_EXCHANGE_LIMIT);

		job.launcher->allgather((const char *)mine + done, pieces, piece);
		for (unsigned rank = 0; rank < job.ranks; rank++)
			memcpy((char *)all + rank * size + done, pieces + rank * piece, piece);
	}
	free(pieces);
}

void job_broadcast(void *data, size_t size)
{
	char *all = job_allocate(job.ranks, size);

	job_gather(data, size, all);
	memcpy(data, all, size);
	free(all);
}

bool job_agree(char objection[JOB_TEXT_SIZE])
{
	char(*all)[JOB_TEXT_SIZE] = job_allocate(job.ranks, JOB_TEXT_SIZE);

	job_gather(objection, JOB_TEXT_SIZE, all);
	for (unsigned rank = job.ranks; rank--;)
		if (all[rank][0])
			memcpy(objection, all[rank], JOB_TEXT_SIZE);
	free(all);
	return !objection[0];
}
