/*
 * GASNet-1's named split-phase barrier, which merges the names that the ranks give. A job of
 * neighbours posts them on a board that all read, so that none waits for one that has notified.
 * Any other job reduces them.
 */
#include "coll/coll.h"

#define NAMELESS (GASNET_BARRIERFLAG_ANONYMOUS | GASNET_BARRIERFLAG_UNNAMED)

/* Up to this size a reduction is one exchange, so a rank that has notified holds nobody up. */
#define SMALL_JOB 8

enum verdict {
	ANONYMOUS,
	NAMED,
	MISMATCHED
};

struct vote {
	int32_t name;
	uint16_t verdict;
	uint16_t number; /* of the barrier, on the board */
};

/* Only a small job carries the counts of gexi_phase_end. */
struct ballot {
	struct vote vote;
	uint32_t counts[SMALL_JOB];
};

/* By rank. A rank is at most one barrier ahead of a reader, so it uses two places in turn. */
static _Atomic uint64_t (*board)[2];

/* The client lets one thread at a time use the barrier. */
static struct {
	struct ballot own, all;
	gex_Event_t event;
	uint16_t number;
	gex_Rank_t heard; /* ranks whose votes are in `all` */
	bool notified;
} barrier;

static struct weft_collective reduction;

static gex_Rank_t counts_carried(void)
{
	return !board && gasneti_nodes <= SMALL_JOB ? gasneti_nodes : 0;
}

static struct vote vote_for(int name, int flags)
{
	if (flags & GASNET_BARRIERFLAG_MISMATCH)
		return (struct vote){ 0, MISMATCHED, barrier.number };
	if (flags & NAMELESS)
		return (struct vote){ 0, ANONYMOUS, barrier.number };
	return (struct vote){ name, NAMED, barrier.number };
}

static void merge_votes(const struct vote *other, struct vote *merged)
{
	if (other->verdict == NAMED && merged->verdict == NAMED && other->name != merged->name)
		merged->verdict = MISMATCHED;
	else if (other->verdict > merged->verdict)
		*merged = *other;
}

static void merge_ballots(const void *left, void *right, size_t count, const void *unused)
{
	const uint32_t *counts = (const uint32_t *)((const struct vote *)left + 1);
	uint32_t *sums = (uint32_t *)((struct vote *)right + 1);

	(void)count;
	(void)unused;
	merge_votes(left, right);
	for (gex_Rank_t rank = counts_carried(); rank--;)
		sums[rank] += counts[rank];
}

void gexi_barrier_init(void)
{
	if (gexi_job.all_mapped && gasneti_nodes <= GEXI_BARRIER_SPACE / sizeof(*board))
		board = (void *)gexi_area(0, GEXI_AREA_BARRIER);
	reduction = (struct weft_collective){
		.kind = WEFT_REDUCE_TO_ALL,
		.target = &barrier.all,
		.source = &barrier.own,
		.count = 1,
		.element_size = sizeof(struct vote) + counts_carried() * sizeof(uint32_t),
		.combine = merge_ballots,
	};
	gexi_barrier_team->collectives->gate = gexi_event_create();
}

static void post_vote(struct vote vote)
{
	uint64_t word;

	memcpy(&word, &vote, sizeof(word));
	/* Pairs with the load in read_board. */
	weft_store_release(&board[gasneti_mynode][barrier.number % 2], word);
	barrier.all.vote = vote;
}

void gasnet_barrier_notify(int name, int flags)
{
	gexi_check_team(__func__, gexi_barrier_team);
	if (barrier.notified)
		gexi_fatal(__func__, "the last barrier has not been waited for");
	barrier.notified = true;
	barrier.number++;
	barrier.heard = 0;
	barrier.own = (struct ballot){ .vote = vote_for(name, flags) };
	gexi_phase_end(counts_carried() ? barrier.own.counts : NULL,
		       gexi_barrier_team->collectives->gate);
	if (board) {
		post_vote(barrier.own.vote);
		gexi_poll_if_due();
	} else {
		barrier.event = gexi_collective_start(gexi_barrier_team, &reduction);
	}
}

static bool read_board(void)
{
	for (; barrier.heard < gasneti_nodes; barrier.heard++) {
		uint64_t word = weft_load_acquire(&board[barrier.heard][barrier.number % 2]);
		struct vote vote;

		memcpy(&vote, &word, sizeof(vote));
		if (vote.number != barrier.number)
			return false;
		merge_votes(&vote, &barrier.all.vote);
	}
	return true;
}

static bool is_reduced(void)
{
	if (barrier.event && !gexi_event_is_complete(barrier.event))
		return false;
	if (!barrier.heard && counts_carried())
		gexi_phase_expect(barrier.all.counts[gasneti_mynode]);
	barrier.heard = gasneti_nodes;
	return true;
}

/*
 * The specification does not promise it, but clients count on a rank having handled the requests
 * that were sent to it before the barrier. Those of a dead rank may never come.
 */
static bool is_over(void)
{
	if (board ? !read_board() && !gexi_job.deaths : !is_reduced())
		return false;
	return gexi_job.deaths || gexi_phase_is_handled();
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
	GASNET_BLOCKUNTIL(is_over());
	barrier.notified = false;
	if (!gexi_event_finish(barrier.event) || gexi_job.deaths)
		return GASNET_ERR_RESOURCE;
	merge_votes(&barrier.all.vote, &outcome);
	return outcome.verdict == MISMATCHED ? GASNET_ERR_BARRIER_MISMATCH : GASNET_OK;
}

int gasnet_barrier_try(int name, int flags)
{
	check_notified(__func__);
	gasnet_AMPoll();
	return is_over() ? gasnet_barrier_wait(name, flags) : GASNET_ERR_NOT_READY;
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
	*name_p = barrier.all.vote.name;
	return barrier.all.vote.verdict != NAMED;
}
