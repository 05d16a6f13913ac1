/* A rank's side of a job that mpirun or srun started. MPI may share the PMIx connection. */
#include "fabric/fabric.h"
#include "launch/supervisor.h"

#include <stdlib.h>

#ifdef WEFT_HAVE_PMIX

#include <pmix.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>

#define PROGRESS_PERIOD_US 5000

static pmix_proc_t self, everyone;
static uint64_t grace, deadline;
static atomic_bool all_exiting;

static void check(pmix_status_t status, const char *step)
{
	if (status != PMIX_SUCCESS)
		gexi_fatal(step, "%s", PMIx_Error_string(status));
}

struct fence {
	sem_t done;
	pmix_status_t status;
};

static void on_fence(pmix_status_t status, void *context)
{
	struct fence *fence = context;

	fence->status = status;
	sem_post(&fence->done);
}

/* A rank that is still on its way here may need this one's provider to send, or to answer. */
static void fence_all(const pmix_info_t *directives, size_t count)
{
	struct fence fence;
	pmix_status_t status;

	sem_init(&fence.done, 0, 0);
	status = PMIx_Fence_nb(&everyone, 1, directives, count, on_fence, &fence);
	if (status == PMIX_OPERATION_SUCCEEDED)
		return;
	check(status, "PMIx_Fence_nb");
	for (;;) {
		uint64_t until = gasnett_gettimeofday_us() + PROGRESS_PERIOD_US;

		if (!sem_timedwait(&fence.done,
				   &(struct timespec){ until / 1000000, until % 1000000 * 1000 }))
			break;
		gexi_fabric_progress_locking();
	}
	check(fence.status, "PMIx_Fence_nb");
}

static void barrier(void)
{
	fence_all(NULL, 0);
}

static void allgather(const void *mine, void *all, size_t size)
{
	static unsigned int round;
	pmix_value_t value = { .type = PMIX_BYTE_OBJECT, .data.bo = { (char *)mine, size } };
	pmix_info_t collect = { .key = PMIX_COLLECT_DATA,
				.value = { .type = PMIX_BOOL, .data.flag = true } };
	pmix_proc_t peer = self;
	pmix_key_t key;

	snprintf(key, sizeof(key), "weft.gasnet.%u", round++);
	check(PMIx_Put(PMIX_GLOBAL, key, &value), "PMIx_Put");
	check(PMIx_Commit(), "PMIx_Commit");
	fence_all(&collect, 1);
	for (peer.rank = 0; peer.rank < gasneti_nodes; peer.rank++) {
		pmix_value_t *theirs;

		check(PMIx_Get(&peer, key, NULL, 0, &theirs), "PMIx_Get");
		if (theirs->type != PMIX_BYTE_OBJECT || theirs->data.bo.size != size)
			gexi_fatal("gex_Client_Init", "rank %u has another version of the library",
				   peer.rank);
		memcpy((char *)all + peer.rank * size, theirs->data.bo.bytes, size);
		PMIX_VALUE_RELEASE(theirs);
	}
}

static void on_all_exiting(pmix_status_t status, void *unused)
{
	(void)unused;
	all_exiting = status == PMIX_SUCCESS;
}

static void begin_exit(int status)
{
	(void)status;
	deadline = gasnett_ticks_now() + grace;
	if (PMIx_Fence_nb(&everyone, 1, NULL, 0, on_all_exiting, NULL) == PMIX_OPERATION_SUCCEEDED)
		all_exiting = true;
}

static bool may_exit(void)
{
	return all_exiting || gasnett_ticks_now() > deadline;
}

/* The launcher ends the others with SIGTERM. A PMIx event would deadlock Open MPI 4's mpirun. */
static void finish_exit(int status, bool final)
{
	if (all_exiting) {
		PMIx_Finalize(NULL, 0);
		/* Programs leave it to gasnet_exit to finalise MPI, which holds the other
		 * reference. */
		if (final && PMIx_Initialized())
			PMIx_Finalize(NULL, 0);
		return;
	}
	fcloseall();
	PMIx_Abort(status, "a GASNet rank exited, which ends the job", NULL, 0);
}

static const struct gexi_launcher launcher = {
	allgather, barrier, begin_exit, may_exit, finish_exit, NULL, NULL,
};

static const struct gexi_launcher *join(void)
{
	pmix_value_t *size;
	sigset_t all, previous;

	/* PMIx's thread inherits the mask, and must not be the one to run a handler that exits. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	check(PMIx_Init(&self, NULL, 0), "PMIx_Init");
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	everyone = self;
	everyone.rank = PMIX_RANK_WILDCARD;
	check(PMIx_Get(&everyone, PMIX_JOB_SIZE, NULL, 0, &size), "PMIx_Get");
	gasneti_mynode = self.rank;
	gasneti_nodes = size->data.uint32;
	PMIX_VALUE_RELEASE(size);
	grace = gexi_exit_grace_ns();
	return &launcher;
}

#else

static const struct gexi_launcher *join(void)
{
	gexi_fatal("gex_Client_Init", "a PMIx launcher started this program, but weft was built "
				      "without PMIx");
}

#endif

const struct gexi_launcher *gexi_join_pmix(void)
{
	return getenv("PMIX_RANK") ? join() : NULL;
}
