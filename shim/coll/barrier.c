/* GASNet-1's named split-phase barrier: a reduction of the names that the ranks give. */
#include "coll/collective.h"

#define NAMELESS (GASNET_BARRIERFLAG_ANONYMOUS | GASNET_BARRIERFLAG_UNNAMED)

enum verdict {
	ANONYMOUS,
	NAMED,
	MISMATCHED
};

struct vote {
	enum verdict verdict;
	int name;
};

/* The client lets one thread at a time use the barrier. */
static struct {
	struct vote own, all;
	gex_Event_t event;
	bool notified;
} barrier;

static struct vote vote_for(int name, int flags)
{
	if (flags & GASNET_BARRIERFLAG_MISMATCH)
		return (struct vote){ MISMATCHED, 0 };
	return flags & NAMELESS ? (struct vote){ ANONYMOUS, 0 } : (struct vote){ NAMED, name };
}

static void merge_votes(const void *left, void *right, size_t count, const void *unused)
{
	const struct vote *other = left;
	struct vote *merged = right;

	(void)count;
	(void)unused;
	if (other->verdict == NAMED && merged->verdict == NAMED && other->name != merged->name)
		merged->verdict = MISMATCHED;
	else if (other->verdict > merged->verdict)
		*merged = *other;
}

void gasnet_barrier_notify(int name, int flags)
{
	static struct gexi_collective_call request = {
		.kind = GEXI_REDUCE_TO_ALL,
		.target = &barrier.all,
		.source = &barrier.own,
		.count = 1,
		.element_size = sizeof(struct vote),
		.combine = merge_votes,
	};

	gexi_check_team(__func__, gexi_barrier_team);
	if (barrier.notified)
		gexi_fatal(__func__, "the last barrier has not been waited for");
	barrier.notified = true;
	barrier.own = vote_for(name, flags);
	/*
	 * The specification does not promise it, but clients count on the barrier to deliver the
	 * requests that were sent before it.
	 */
	if (!request.after)
		request.after = gexi_event_create();
	gexi_fence_requests(request.after);
	barrier.event = gexi_collective_start(gexi_barrier_team, &request);
}

static void check_notified(const char *call)
{
	gexi_check_team(call, gexi_barrier_team);
	if (!barrier.notified)
		gexi_fatal(call, "there has been no gasnet_barrier_notify");
}

int gasnet_barrier_wait(int name, int flags)
{
	struct vote outcome = vote_for(name, flags);

	check_notified(__func__);
	barrier.notified = false;
	if (!gexi_collective_finish(barrier.event))
		return GASNET_ERR_RESOURCE;
	merge_votes(&barrier.all, &outcome, 1, NULL);
	return outcome.verdict == MISMATCHED ? GASNET_ERR_BARRIER_MISMATCH : GASNET_OK;
}

int gasnet_barrier_try(int name, int flags)
{
	check_notified(__func__);
	gasnet_AMPoll();
	if (barrier.event && !gexi_event_is_complete(barrier.event))
		return GASNET_ERR_NOT_READY;
	return gasnet_barrier_wait(name, flags);
}

int gasnet_barrier(int name, int flags)
{
	gasnet_barrier_notify(name, flags);
	return gasnet_barrier_wait(name, flags);
}

int gasnet_barrier_result(int *name_p)
{
	if (barrier.notified)
		gexi_fatal(__func__, "the barrier has not been waited for");
	*name_p = barrier.all.name;
	return barrier.all.verdict != NAMED;
}
