/* A rank's side of a job that mpirun or srun started. MPI may share the PMIx connection. */
#include "launch/fence.h"

#ifdef WEFT_HAVE_PMIX

#include <gasnet_tools.h>
#include <pmix.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static pmix_proc_t self, everyone;

/* A rank is in one fence at a time. The semaphore orders the accesses to the status. */
static sem_t fence_done;
static pmix_status_t fence_status;

static void check(pmix_status_t status, const char *step)
{
	if (status != PMIX_SUCCESS)
		gexi_launch_error("%s: %s", step, PMIx_Error_string(status));
}

static void on_fence(pmix_status_t status, void *unused)
{
	(void)unused;
	fence_status = status;
	sem_post(&fence_done);
}

static void start_fence_with(const pmix_info_t *directives, size_t count)
{
	pmix_status_t status = PMIx_Fence_nb(&everyone, 1, directives, count, on_fence, NULL);

	if (status != PMIX_SUCCESS)
		on_fence(status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status, NULL);
}

static void start_fence(void)
{
	start_fence_with(NULL, 0);
}

static enum gexi_fence await_fence(unsigned int milliseconds)
{
	uint64_t until = gasnett_gettimeofday_us() + milliseconds * UINT64_C(1000);

	if (sem_timedwait(&fence_done,
			  &(struct timespec){ until / 1000000, until % 1000000 * 1000 }))
		return GEXI_FENCE_WAITING;
	return fence_status == PMIX_SUCCESS ? GEXI_FENCE_PASSED : GEXI_FENCE_BROKEN;
}

static void allgather(const void *mine, void *all, size_t size)
{
	static unsigned int round;
	pmix_value_t value = { .type = PMIX_BYTE_OBJECT, .data.bo = { (char *)mine, size } };
	pmix_info_t collect = { .key = PMIX_COLLECT_DATA,
				.value = { .type = PMIX_BOOL, .data.flag = true } };
	pmix_proc_t peer = self;
	pmix_key_t key;

	snprintf(key, sizeof(key), "weft.%u", round++);
	check(PMIx_Put(PMIX_GLOBAL, key, &value), "PMIx_Put");
	check(PMIx_Commit(), "PMIx_Commit");
	start_fence_with(&collect, 1);
	gexi_pass_fence(await_fence);
	for (peer.rank = 0; peer.rank < gexi_member.size; peer.rank++) {
		pmix_value_t *theirs;

		check(PMIx_Get(&peer, key, NULL, 0, &theirs), "PMIx_Get");
		if (theirs->type != PMIX_BYTE_OBJECT || theirs->data.bo.size != size)
			gexi_launch_error("rank %u has another version of weft, or other arguments",
					  peer.rank);
		memcpy((char *)all + peer.rank * size, theirs->data.bo.bytes, size);
		PMIX_VALUE_RELEASE(theirs);
	}
}

/* A launcher that has been killed leaves its ranks running. This runs on PMIx's thread. */
static void on_lost_launcher(size_t handler, pmix_status_t event, const pmix_proc_t *source,
			     pmix_info_t details[], size_t count, pmix_info_t *results,
			     size_t result_count, pmix_event_notification_cbfunc_fn_t done,
			     void *context)
{
	GASNETT_UNUSED_ARGS7(handler, event, source, details, count, results, result_count);
	kill(getpid(), SIGHUP);
	if (done)
		done(PMIX_SUCCESS, NULL, 0, NULL, NULL, context);
}

static void abort_job(int status)
{
	PMIx_Abort(status, "a rank ended the job", NULL, 0);
}

static void finalize(void)
{
	PMIx_Finalize(NULL, 0);
	/* Programs leave it to gasnet_exit to finalise MPI, which holds the other reference. */
	if (PMIx_Initialized())
		PMIx_Finalize(NULL, 0);
}

static const struct gexi_launcher launcher = {
	.allgather = allgather,
	.start_fence = start_fence,
	.await_fence = await_fence,
	.abort = abort_job,
	.finalize = finalize,
};

const struct gexi_launcher *gexi_join_pmix(void)
{
	pmix_value_t *size;
	sigset_t all, previous;

	/* PMIx's thread inherits the mask, and must not be the one to run a handler that exits. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	check(PMIx_Init(&self, NULL, 0), "PMIx_Init");
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	PMIx_Register_event_handler(&(pmix_status_t){ PMIX_ERR_LOST_CONNECTION }, 1, NULL, 0,
				    on_lost_launcher, NULL, NULL);
	sem_init(&fence_done, 0, 0);
	everyone = self;
	everyone.rank = PMIX_RANK_WILDCARD;
	check(PMIx_Get(&everyone, PMIX_JOB_SIZE, NULL, 0, &size), "PMIx_Get");
	gexi_member.rank = self.rank;
	gexi_member.size = size->data.uint32;
	PMIX_VALUE_RELEASE(size);
	return &launcher;
}

#else

const struct gexi_launcher *gexi_join_pmix(void)
{
	gexi_launch_error("a PMIx launcher started this program, but weft was built "
			  "without PMIx; under srun, use --mpi=pmi2");
}

#endif
