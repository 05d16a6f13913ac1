/* The launcher for ranks that mpirun or srun started: each job runs in place, over PMIx. */
#include "job_pmix.h"

#include "job.h"

#include <pmix.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FENCE_PENDING 1

static pmix_proc_t self;
static unsigned patience; /* of the job under way, or 0 */

static void require(pmix_status_t status, const char *call)
{
	if (status != PMIX_SUCCESS)
		job_fail("%s: %s", call, PMIx_Error_string(status));
}

/* The launcher ends the other ranks when this one has gone. */
static void give_up(int signal_number)
{
	char text[JOB_TEXT_SIZE] = "weft-bench: no progress within --timeout on ";

	(void)signal_number;
	strncat(text, job.subject, sizeof(text) / 2);
	strncat(text, "\n", 2);
	(void)!write(STDERR_FILENO, text, strlen(text));
	_exit(EXIT_FAILURE);
}

static bool run(const struct job_request *request, char failure[JOB_TEXT_SIZE])
{
	failure[0] = '\0';
	patience = request->patience;
	signal(SIGALRM, give_up);
	request->body(request->argument);
	alarm(patience = 0);
	return true;
}

static void fence_ended(pmix_status_t status, void *outcome)
{
	atomic_store((atomic_int *)outcome, status);
}

/* Peers may need this rank's back end to make progress before they can arrive. */
static void fence(void)
{
	pmix_info_t collect = { .key = PMIX_COLLECT_DATA,
				.value = { .type = PMIX_BOOL, .data.flag = true } };
	atomic_int outcome = FENCE_PENDING;
	pmix_status_t status = PMIx_Fence_nb(NULL, 0, &collect, 1, fence_ended, &outcome);

	if (status == PMIX_OPERATION_SUCCEEDED)
		return;
	require(status, "PMIx_Fence_nb");
	while (atomic_load(&outcome) == FENCE_PENDING) {
		if (job.idle)
			job.idle(job.idle_argument);
		sched_yield();
	}
	require(atomic_load(&outcome), "PMIx_Fence_nb");
}

static void gather(const void *mine, size_t size, void *all)
{
	static unsigned serial;
	pmix_value_t value = { .type = PMIX_BYTE_OBJECT, .data.bo = { (char *)mine, size } };
	pmix_proc_t peer = self;
	pmix_key_t key;

	alarm(patience);
	if (!size) {
		fence();
		return;
	}
	snprintf(key, sizeof(key), "weft-bench.%u", serial++);
	require(PMIx_Put(PMIX_GLOBAL, key, &value), "PMIx_Put");
	require(PMIx_Commit(), "PMIx_Commit");
	fence();
	for (peer.rank = 0; peer.rank < job.ranks; peer.rank++) {
		pmix_value_t *theirs;

		require(PMIx_Get(&peer, key, NULL, 0, &theirs), "PMIx_Get");
		if (theirs->data.bo.size != size)
			job_fail("rank %u was started with other arguments", peer.rank);
		memcpy((char *)all + peer.rank * size, theirs->data.bo.bytes, size);
		PMIX_VALUE_RELEASE(theirs);
	}
}

static void abort_job(const char *cause)
{
	fprintf(stderr, "weft-bench: rank %u: %s\n", job.rank, cause);
	PMIx_Abort(EXIT_FAILURE, cause, NULL, 0);
	_Exit(EXIT_FAILURE);
}

static void finish(void)
{
	PMIx_Finalize(NULL, 0);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(left, right);
}

static void survey_hosts(void)
{
	char mine[HOST_NAME_MAX + 1] = "", (*names)[sizeof(mine)];
	long neighbours = 0;

	gethostname(mine, sizeof(mine));
	names = job_allocate(job.ranks + 1, sizeof(mine));
	gather(mine, sizeof(mine), names);
	memcpy(job.pair_hosts, names, sizeof(job.pair_hosts));
	qsort(names, job.ranks, sizeof(mine), compare_names);
	for (unsigned rank = 0; rank < job.ranks; rank++) {
		job.hosts += rank && strcmp(names[rank], names[rank - 1]) != 0;
		neighbours += !strcmp(names[rank], mine);
	}
	if (neighbours > sysconf(_SC_NPROCESSORS_ONLN))
		job.spins = JOB_SPINS_CROWDED;
	free(names);
}

bool job_start_pmix(void)
{
	static const struct launcher launcher = {
		.run = run, .gather = gather, .abort = abort_job, .finish = finish
	};
	pmix_value_t *size;
	pmix_proc_t everyone;

	if (!getenv("PMIX_NAMESPACE"))
		return false;
	require(PMIx_Init(&self, NULL, 0), "PMIx_Init");
	everyone = self;
	everyone.rank = PMIX_RANK_WILDCARD;
	require(PMIx_Get(&everyone, PMIX_JOB_SIZE, NULL, 0, &size), "PMIx_Get");
	job.rank = self.rank;
	job.ranks = job.fixed_ranks = size->data.uint32;
	job.launcher = &launcher;
	PMIX_VALUE_RELEASE(size);
	survey_hosts();
	return true;
}
