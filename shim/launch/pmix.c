/* A rank's side of a job that mpirun or srun started. MPI may share the PMIx connection. */
#include "core/core.h"
#include "launch/supervisor.h"

#include <stdlib.h>

#ifdef WEFT_HAVE_PMIX

#include <pmix.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* Sent by a rank that exited and was not followed in time. */
#define JOB_ENDED (PMIX_EXTERNAL_ERR_BASE - 0x6765)
#define STATUS_KEY "weft.gasnet.status"

static pmix_proc_t self, everyone;
static uint64_t grace, deadline;
static atomic_bool all_exiting, ended, announced;
static atomic_int job_status;

static void check(pmix_status_t status, const char *step)
{
	if (status != PMIX_SUCCESS)
		gexi_fatal("gex_Client_Init", "%s: %s", step, PMIx_Error_string(status));
}

static void barrier(void)
{
	check(PMIx_Fence(&everyone, 1, NULL, 0), "PMIx_Fence");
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
	check(PMIx_Fence(&everyone, 1, &collect, 1), "PMIx_Fence");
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

static void kill_self_soon(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	struct itimerspec delay = { .it_value.tv_nsec = GEXI_QUIT_GRACE_NS };
	timer_t timer;

	if (!timer_create(CLOCK_MONOTONIC, &event, &timer))
		timer_settime(timer, 0, &delay, NULL);
}

/* Runs on PMIx's thread, so it reaches a rank that never polls. */
static void on_job_ended(size_t handler, pmix_status_t code, const pmix_proc_t *source,
			 pmix_info_t info[], size_t count, pmix_info_t results[],
			 size_t result_count, pmix_event_notification_cbfunc_fn_t done, void *data)
{
	GASNETT_UNUSED_ARGS5(handler, code, source, results, result_count);
	for (size_t i = 0; i < count; i++)
		if (PMIX_CHECK_KEY(&info[i], STATUS_KEY))
			atomic_store(&job_status, info[i].value.data.integer);
	if (!atomic_exchange(&ended, true) && !deadline) {
		kill_self_soon();
		kill(getpid(), SIGQUIT);
	}
	if (done)
		done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, data);
}

static void set_flag(pmix_status_t status, void *flag)
{
	if (status == PMIX_SUCCESS)
		atomic_store((atomic_bool *)flag, true);
}

static void begin_exit(int status)
{
	(void)status;
	deadline = gasnett_ticks_now() + grace;
	if (!ended && PMIx_Fence_nb(&everyone, 1, NULL, 0, set_flag, &all_exiting) ==
			      PMIX_OPERATION_SUCCEEDED)
		all_exiting = true;
}

static bool may_exit(void)
{
	return all_exiting || ended || gasnett_ticks_now() > deadline;
}

static void announce_end(int status)
{
	static pmix_info_t info = { .key = STATUS_KEY, .value.type = PMIX_INT };
	uint64_t limit = gasnett_ticks_now() + GEXI_QUIT_GRACE_NS;

	info.value.data.integer = status;
	if (PMIx_Notify_event(JOB_ENDED, &self, PMIX_RANGE_NAMESPACE, &info, 1, set_flag,
			      &announced) == PMIX_SUCCESS)
		while (!announced && gasnett_ticks_now() < limit)
			usleep(200);
}

static int finish_exit(int status)
{
	if (ended && (!status || status > 128 || job_status))
		status = job_status;
	else if (!ended && !all_exiting)
		announce_end(status);
	PMIx_Finalize(NULL, 0);
	return status;
}

static const struct gexi_launcher launcher = {
	allgather, barrier, begin_exit, may_exit, finish_exit, NULL, NULL,
};

static const struct gexi_launcher *join(void)
{
	pmix_status_t code = JOB_ENDED, handler;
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
	handler = PMIx_Register_event_handler(&code, 1, NULL, 0, on_job_ended, NULL, NULL);
	check(handler < 0 ? handler : PMIX_SUCCESS, "PMIx_Register_event_handler");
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
