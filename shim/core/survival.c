/* What happens when a rank fails: the job ends, or in survivor mode its operations do. */
#include "core/internal.h"

#include <stdlib.h>
#include <unistd.h>

/* Long enough for the launcher to end the job with the status of the rank that really failed. */
#define VERDICT_WAIT_US 500000

enum health {
	ALIVE,
	DEAD,
	REPORTED
};

static _Atomic(enum health) *health; /* by job rank; NULL outside survivor mode */
static LIST_HEAD(, gexi_request) requests;

void gexi_survive(void)
{
	gexi_lock();
	if (!health)
		health = gexi_allocate(gasneti_nodes, sizeof(*health));
	if (gexi_client.launcher->survive)
		gexi_client.launcher->survive();
	gexi_unlock();
}

bool gexi_is_dead(gex_Rank_t jobrank)
{
	return atomic_load(&gexi_job.deaths) && jobrank < gasneti_nodes && health[jobrank] != ALIVE;
}

static void mark_dead(gex_Rank_t jobrank)
{
	if (health[jobrank] != ALIVE)
		return;
	health[jobrank] = DEAD;
	atomic_fetch_add(&gexi_job.deaths, 1);
	/* Its memory stays mapped, for threads that are using it, but new operations must fail. */
	for (gex_EP_Index_t index = 0; index < GASNET_MAXEPS; index++) {
		gexi_bound_segments(index)[jobrank].word_limit = 0;
		gexi_bound_segments(index)[jobrank].mapped_size = 0;
	}
}

void gexi_peer_failed(gex_Rank_t jobrank, int error, const char *detail)
{
	bool known = jobrank != GEX_RANK_INVALID;

	if (error == -FI_ECANCELED && !known)
		return;
	if (health && error != -FI_ENOKEY && error != -FI_EACCES && error != -FI_EINVAL &&
	    error != -FI_ETRUNC) {
		if (known)
			mark_dead(jobrank);
		return;
	}
	usleep(VERDICT_WAIT_US);
	if (known)
		gexi_fatal("libfabric", "an operation on rank %u failed: %s (%s)", jobrank,
			   fi_strerror(-error), detail ? detail : "as it was posted");
	gexi_fatal("libfabric", "a message failed: %s (%s)", fi_strerror(-error), detail);
}

static bool has_died(gex_Rank_t jobrank)
{
	int state;

	if (gexi_client.launcher->is_dead)
		return gexi_client.launcher->is_dead(jobrank);
	if (!gexi_fabric.weft || !gexi_fabric.endpoint || jobrank == gasneti_mynode)
		return false;
	state = gexi_fabric.weft->peer_health(gexi_fabric.endpoint, gexi_fabric.addresses[jobrank]);
	return state && state != -FI_ESHUTDOWN;
}

struct gexi_request *gexi_request_start(gex_Rank_t jobrank, gex_Event_t event, void *result)
{
	struct gexi_request *request = NULL;

	gexi_lock();
	if (gexi_is_lost(jobrank)) {
		gexi_event_fail(event);
	} else {
		request = gexi_allocate(1, sizeof(*request));
		*request = (struct gexi_request){ .jobrank = jobrank,
						  .event = event,
						  .result = result };
		LIST_INSERT_HEAD(&requests, request, pending);
		gexi_event_add(event);
	}
	gexi_unlock();
	return request;
}

static void retire(struct gexi_request *request)
{
	LIST_REMOVE(request, pending);
	gexi_event_done(request->event);
	free(request);
}

void gexi_request_finish(gex_Token_t token, struct gexi_request *request, const void *result,
			 size_t size)
{
	/* A rank's last replies may arrive after its death has retired their requests. */
	if (health && health[gexi_token_source(token)] == REPORTED)
		return;
	if (request->result)
		memcpy(request->result, result, size);
	retire(request);
}

static void report(gex_Rank_t jobrank)
{
	health[jobrank] = REPORTED;
	for (struct gexi_request *request = LIST_FIRST(&requests), *next; request; request = next) {
		next = LIST_NEXT(request, pending);
		if (request->jobrank == jobrank) {
			gexi_event_fail(request->event);
			retire(request);
		}
	}
}

void gexi_watch_ranks(bool may_report)
{
	if (!health)
		return;
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++) {
		if (health[rank] == ALIVE && has_died(rank))
			mark_dead(rank);
		if (may_report && health[rank] == DEAD)
			report(rank);
	}
}
