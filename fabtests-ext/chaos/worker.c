/*
 * One life of a chaos worker. Messages carry a serial from which size and data follow; regions
 * are compared with a shadow copy. An operation may fail only if its peer is on the way out, must
 * complete exactly once, and a send that completed must be received.
 */
#include "worker.h"

#include "../harness/traffic.h"
#include "upheaval.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST (384 * KIB)
#define SENDS 8
#define RECEIVES 4
#define PATIENCE 30

enum kind {
	IDLE,
	MESSAGE,
	WRITE,
	READ,
	FETCH_ADD,
};

struct operation {
	struct request request;
	enum kind kind;
	uint8_t *bytes;
	size_t size, offset;
	uint64_t serial;
};

struct partner {
	struct seat *seat;
	struct channel *mine, *theirs;
	fi_addr_t address;
	struct operation sends[SENDS], receives[RECEIVES], accesses[MEMORIES];
	uint8_t *shadows[MEMORIES];
	struct tally {
		uint64_t sent, posted, checked, expected;
		uint64_t received[AHEAD]; /* serial + 1 */
		bool shadowed[MEMORIES];
	} tally;
};

static struct world *world;
static struct node node;
static uint64_t random_state;

static size_t choose(size_t limit)
{
	return random_below(&random_state, limit);
}

static size_t size_from(uint64_t state)
{
	static const size_t limits[] = { 64, 64, 64, 300, 300, 20000, 20000, LARGEST };

	return random_below(&state, limits[random_below(&state, COUNT_OF(limits))]);
}

static uint64_t message_seed(const struct seat *from, const struct seat *to, uint64_t serial)
{
	return from->seed * 3 + to->seed + serial;
}

static struct seat *own_seat(void)
{
	return &world->seats[job_rank];
}

static int rank_of(const struct partner *partner)
{
	return (int)(partner->seat - world->seats);
}

static bool started(struct operation *operation, enum kind kind, ssize_t result)
{
	if (result != -FI_EAGAIN) {
		node_check(result, "a post");
		operation->kind = kind;
	}
	return !result;
}

/* Returns what kind of operation has just succeeded, if any, and frees a finished one. */
static enum kind reap(struct partner *partner, struct operation *operation)
{
	const struct completion *completion = &operation->request.completion;
	enum kind kind = operation->kind;

	CHECK_THAT(kind != IDLE || !operation->request.done, "a completion for no operation");
	if (!operation->request.done)
		return IDLE;
	operation->kind = IDLE;
	operation->request.done = false;
	world->operations++;
	if (!completion->entry.err)
		return kind;
	CHECK_THAT(partner->seat->life != ALIVE, "operation %d on a living peer failed: %s", kind,
		   completion->text);
	world->errors++;
	return IDLE;
}

static void start_message(struct partner *partner, struct operation *send)
{
	static const uint64_t flags[] = { 0,
					  0,
					  0,
					  FI_TRANSMIT_COMPLETE,
					  FI_DELIVERY_COMPLETE,
					  FI_MATCH_COMPLETE,
					  FI_REMOTE_CQ_DATA,
					  FI_FENCE };
	uint64_t seed = message_seed(own_seat(), partner->seat, partner->tally.sent);

	if (send->kind != IDLE || partner->tally.sent >= partner->theirs->consumed + AHEAD)
		return;
	send->serial = partner->tally.sent;
	send->size = size_from(seed);
	FILL(send->bytes, send->size, seed);
	partner->tally.sent +=
		started(send, MESSAGE,
			post_tagged(&node, partner->address, send->bytes, send->size, send->serial,
				    flags[choose(COUNT_OF(flags))], send));
}

static void start_receiving(struct partner *partner)
{
	struct operation *receive = &partner->receives[partner->tally.posted % RECEIVES];

	if (partner->tally.posted - partner->tally.checked < RECEIVES)
		partner->tally.posted += started(receive, MESSAGE,
						 fi_trecv(node.ep, receive->bytes, LARGEST, NULL,
							  partner->address, 0, ~0ULL, receive));
}

static void check_message(struct partner *partner, const struct operation *receive)
{
	const struct fi_cq_err_entry *entry = &receive->request.completion.entry;
	uint64_t seed = message_seed(partner->seat, own_seat(), entry->tag);
	struct tally *tally = &partner->tally;

	/* A large message is lost with its sender, and later ones may still have arrived. */
	CHECK_THAT(entry->tag == tally->expected ||
			   (entry->tag > tally->expected && partner->seat->life != ALIVE),
		   "message %lu came in place of %lu", entry->tag, tally->expected);
	CHECK_EQ(entry->len, size_from(seed));
	CHECK_DATA(receive->bytes, entry->len, seed);
	world->bytes += entry->len;
	tally->received[entry->tag % AHEAD] = tally->expected = entry->tag + 1;
	partner->mine->consumed = tally->expected;
}

/* The first access of a life writes the whole area, which an earlier life may have used. */
static void start_access(struct partner *partner, int memory)
{
	struct operation *access = &partner->accesses[memory];
	bool first = !partner->tally.shadowed[memory];
	enum kind kind = first ? WRITE : WRITE + choose(3);
	struct window to;
	ssize_t result;

	if (access->kind != IDLE)
		return;
	access->size = first               ? LARGEST
		       : kind == FETCH_ADD ? 8
					   : size_from(random_next(&random_state));
	access->offset = choose(LARGEST - access->size + 1) & (kind == FETCH_ADD ? ~7 : ~0);
	to = window_at(partner->seat->windows[memory], job_rank * LARGEST + access->offset);
	FILL(access->bytes, access->size, random_next(&random_state));
	if (kind == FETCH_ADD)
		result = fi_fetch_atomic(node.ep, access->bytes, 1, NULL, access->bytes + 8, NULL,
					 partner->address, to.address, to.key, FI_UINT64, FI_SUM,
					 access);
	else
		result = (kind == WRITE ? post_write : post_read)(
			&node, partner->address, access->bytes, access->size, to, 0, access);
	partner->tally.shadowed[memory] |= started(access, kind, result);
}

static void finish_access(struct partner *partner, int memory)
{
	struct operation *access = &partner->accesses[memory];
	uint8_t *shadow = partner->shadows[memory] + access->offset;
	bool finished = access->request.done;
	enum kind kind = reap(partner, access);

	/* A failed write may have been applied in part. */
	if (finished && kind == IDLE)
		partner->tally.shadowed[memory] = false;
	if (kind == WRITE)
		memcpy(shadow, access->bytes, access->size);
	if (kind == READ || kind == FETCH_ADD) {
		CHECK_THAT(!memcmp(shadow, access->bytes + (kind == READ ? 0 : 8), access->size),
			   "operation %d on memory %d fetched the wrong %zu bytes", kind, memory,
			   access->size);
		world->bytes += access->size;
	}
	if (kind == FETCH_ADD)
		*(uint64_t *)shadow += *(uint64_t *)access->bytes;
}

/* Returns whether operations other than receives are still under way. */
static bool collect(struct partner *partner)
{
	struct tally *tally = &partner->tally;
	bool busy = false;

	for (struct operation *send = partner->sends; send < partner->sends + SENDS; send++) {
		if (reap(partner, send))
			partner->mine->completed[send->serial % AHEAD] = send->serial + 1;
		busy |= send->kind != IDLE;
	}
	for (int memory = 0; memory < MEMORIES; memory++) {
		finish_access(partner, memory);
		busy |= partner->accesses[memory].kind != IDLE;
	}
	while (tally->checked < tally->posted &&
	       partner->receives[tally->checked % RECEIVES].request.done) {
		struct operation *receive = &partner->receives[tally->checked++ % RECEIVES];

		if (reap(partner, receive))
			check_message(partner, receive);
	}
	return busy;
}

static bool owes_messages(const struct partner *partner)
{
	for (int index = 0; index < AHEAD; index++)
		if (partner->theirs->completed[index] > partner->tally.received[index])
			return true;
	return false;
}

static void attach(struct partner *partner)
{
	/* Set before the second look, so that the keeper either sees it or has not yet gone on. */
	partner->mine->attached = true;
	if (partner->seat->life != ALIVE) {
		partner->mine->attached = false;
		return;
	}
	partner->tally = (struct tally){ 0 };
	upheaval_meet(rank_of(partner));
	partner->address = node_insert(&node, &partner->seat->address);
	partner->mine->ready = true;
}

/* Takes what a departed peer had sent, and sees every operation on it end. */
static void wind_up(struct partner *partner, bool busy)
{
	struct tally *tally = &partner->tally;
	bool owed = owes_messages(partner);
	int health = node_extension(&node)->peer_health(node.ep, partner->address);

	CHECK_THAT(job_clock() < partner->seat->gone_at + PATIENCE * (double)job_slowdown(),
		   "seat %d (life %d) is long gone: health %d, busy %d, owed %d, receives %lu",
		   rank_of(partner), partner->seat->life, health, busy, owed,
		   tally->posted - tally->checked);
	if (owed)
		start_receiving(partner);
	if (owed || !health)
		return;
	for (uint64_t index = tally->checked;
	     partner->seat->life == LEAVING && index < tally->posted; index++)
		fi_cancel(&node.ep->fid, &partner->receives[index % RECEIVES]);
	if (busy || tally->checked < tally->posted)
		return;
	CALL(fi_av_remove(node.av, &partner->address, 1, 0));
	partner->mine->attached = false;
}

static void deal_with(struct partner *partner)
{
	bool busy;

	if (!partner->mine->attached) {
		if (partner->seat->life == ALIVE)
			attach(partner);
		return;
	}
	busy = collect(partner);
	busy |= upheaval_collect(rank_of(partner));
	if (partner->seat->gone) {
		wind_up(partner, busy);
		return;
	}
	if (partner->theirs->ready)
		upheaval_strike(rank_of(partner), partner->address);
	for (size_t steps = choose(6); partner->theirs->ready && steps--;)
		if (choose(5) < 2)
			start_receiving(partner);
		else if (choose(3))
			start_message(partner, &partner->sends[choose(SENDS)]);
		else
			start_access(partner, (int)choose(MEMORIES));
}

static void prepare(struct partner *partner, int rank)
{
	partner->seat = &world->seats[rank];
	partner->mine = &world->channels[job_rank][rank];
	partner->theirs = &world->channels[rank][job_rank];
	for (int index = 0; index < SENDS; index++)
		partner->sends[index].bytes = node_array(&node, LARGEST, 1);
	for (int index = 0; index < RECEIVES; index++)
		partner->receives[index].bytes = node_array(&node, LARGEST, 1);
	for (int memory = 0; memory < MEMORIES; memory++) {
		partner->accesses[memory].bytes = node_array(&node, LARGEST, 1);
		partner->shadows[memory] = node_array(&node, LARGEST, 1);
	}
}

static void open_seat(void)
{
	struct node_options options = { .caps = WORKOUT_CAPS };

	options.progress = choose(2) ? FI_PROGRESS_AUTO : FI_PROGRESS_MANUAL;
	options.threading = choose(2) ? FI_THREAD_SAFE : FI_THREAD_DOMAIN;
	options.moving_pages = job_rank && !choose(3);
	if (job_rank && !choose(3))
		setenv("FI_WEFT_CMA", "0", 1);
	if (job_rank && !choose(3))
		setenv("FI_WEFT_UNEXPECTED_LIMIT", "64K", 1);
	node_open(&node, &options);
	own_seat()->address = address_of(&node.ep->fid);
	for (int memory = 0; memory < MEMORIES; memory++) {
		memory_is_shareable = memory;
		own_seat()->windows[memory] =
			node_register(&node, node_buffer(&node, WORKERS * LARGEST),
				      WORKERS * LARGEST, REMOTE_ACCESS)
				->window;
	}
}

void chaos_work(struct world *shared)
{
	struct partner *partners;

	world = shared;
	random_state = own_seat()->seed;
	open_seat();
	upheaval_open(world, &node, &random_state);
	partners = node_array(&node, WORKERS, sizeof(*partners));
	for (int rank = 0; rank < WORKERS; rank++)
		prepare(&partners[rank], rank);
	own_seat()->life = ALIVE;
	for (unsigned idle = 0; own_seat()->life != LEAVING;
	     idle = node_poll(&node) ? 0 : job_relax(idle)) {
		deal_with(&partners[choose(WORKERS)]);
		upheaval_stir();
		if (!choose(2000))
			job_sleep((double)choose(5000) * 1e-6);
	}
	upheaval_close();
	node_close(&node);
}
