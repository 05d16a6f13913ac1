/* Scenarios for calls that must not wait for a peer, and for barriers that must. */
#include "channel/channel.h"
#include "scenarios.h"

#include <gasnet_vis.h>
#include <signal.h>
#include <stdatomic.h>

#define LONG_SIZE 1000000

static atomic_uint requests, replies;
static gex_AM_Index_t request_handler, reply_handler;
static char payload[LONG_SIZE];

static void on_count(gex_Token_t token, void *data, size_t size)
{
	(void)token;
	CHECK(has_pattern(data, MIN(size, 5000), 1));
	requests++;
}

static void on_reply(gex_Token_t token, void *data, size_t size)
{
	(void)token;
	CHECK(has_pattern(data, MIN(size, 300), 1));
	CHECK(!size || ((char *)data)[size - 1] == payload[size - 1]);
	replies++;
}

static void on_fetch(gex_Token_t token, gex_AM_Arg_t size)
{
	gex_AM_ReplyMedium0(token, reply_handler, payload, size, GEX_EVENT_NOW, 0);
}

static void begin(gex_AM_Fn_t handler, unsigned int count)
{
	fill_pattern(payload, sizeof(payload), 1);
	requests = replies = 0;
	reply_handler = add_handler(endpoint, (gex_AM_Fn_t)on_reply, 0);
	request_handler = add_handler(endpoint, handler, count);
}

/* A rank that computes makes no call until another wakes it, so one that waits for it hangs. */

static volatile sig_atomic_t woken;

static void on_wake(int number)
{
	(void)number;
	woken = 1;
}

static pid_t process_of(gex_Rank_t rank)
{
	pid_t process = getpid();

	woken = 0;
	signal(SIGUSR1, on_wake);
	gex_Event_Wait(gex_Coll_BroadcastNB(world, rank, &process, &process, sizeof(process), 0));
	barrier(world);
	return process;
}

static void compute(void)
{
	for (gasnett_tick_t start = gasnett_ticks_now(); !woken; gasnett_nsleep(200000))
		if (gasnett_ticks_now() - start > UINT64_C(20000000000))
			gasnett_fatalerror("a peer waits for a rank that computes");
}

enum way {
	FIXED,
	PREPARED,
	PREPARED_IN_PLACE,
	WAYS
};

static bool try_request(enum way way, bool is_long, size_t size)
{
	const gex_Flags_t flags = GEX_FLAG_IMMEDIATE;
	const void *buffer = way == PREPARED ? NULL : payload;
	gex_Event_t *lc_opt = way == PREPARED ? NULL
			      : way == FIXED  ? GEX_EVENT_NOW
					      : GEX_EVENT_GROUP;
	gex_AM_SrcDesc_t source;

	if (way == FIXED && is_long)
		return !gex_AM_RequestLong0(world, 1, request_handler, payload, size, segment_of(1),
					    lc_opt, flags);
	if (way == FIXED)
		return !gex_AM_RequestMedium0(world, 1, request_handler, payload, size, lc_opt,
					      flags);
	source = is_long ? gex_AM_PrepareRequestLong(world, 1, buffer, size, size, segment_of(1),
						     lc_opt, flags, 0)
			 : gex_AM_PrepareRequestMedium(world, 1, buffer, size, size, lc_opt, flags,
						       0);
	if (source == GEX_AM_SRCDESC_NO_OP)
		return false;
	if (!buffer)
		memcpy(gex_AM_SrcDescAddr(source), payload, size);
	if (is_long)
		gex_AM_CommitRequestLong0(source, request_handler, size, segment_of(1));
	else
		gex_AM_CommitRequestMedium0(source, request_handler, size);
	return true;
}

static void flood_until_refused(enum way way, bool is_long, size_t size)
{
	pid_t target = process_of(1);
	unsigned int sent = 0;

	if (me == 0) {
		while (try_request(way, is_long, size))
			CHECK(++sent < 100000);
		kill(target, SIGUSR1);
		gex_NBI_Wait(GEX_EC_AM, 0);
	} else if (me == 1) {
		compute();
	}
	CHECK(gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS) == GASNET_OK);

	unsigned int handled = atomic_exchange(&requests, 0);

	gex_Event_Wait(gex_Coll_BroadcastNB(world, 0, &sent, &sent, sizeof(sent), 0));
	CHECK(handled == (me == 1 ? sent : 0));
}

static void immediate_never_waits(void)
{
	static const size_t sizes[] = { 8, 245, 4096, 40000 };

	begin((gex_AM_Fn_t)on_count, 0);
	for (int way = 0; way < WAYS; way++)
		for (size_t i = 0; i < 2 * COUNT(sizes); i++)
			flood_until_refused(way, i % 2, sizes[i / 2]);
}

/* Whatever was accepted arrives, and the call that was refused has moved nothing. */
static void transfer_until_refused(size_t piece, gex_Flags_t flags)
{
	const size_t count = 40, room = 2 * piece * count;
	const ptrdiff_t stride = 2 * piece, same = 0;
	const uint64_t zero = 0;
	uint64_t *sources = allocate(100000 * sizeof(*sources) + piece), sent = 0;
	char *first = segment_of(1), *last = first + room - 2 * piece;
	pid_t target;

	for (size_t i = 0; i < 100000; i++)
		sources[i] = i + 1;
	gex_RMA_PutBlocking(world, 1, last, &zero, sizeof(zero), 0);
	target = process_of(1);
	if (me == 0) {
		while (!gex_VIS_StridedPutNBI(world, 1, first, &stride, sources + sent, &same,
					      piece, &count, 1, flags | GEX_FLAG_IMMEDIATE) &&
		       ++sent < 2000)
			continue;
		/* The provider may carry the longer pieces without any help from their target. */
		CHECK(sent && (sent < 2000 || piece > 1024));
		kill(target, SIGUSR1);
		gex_NBI_Wait(GEX_EC_PUT, 0);
		CHECK(gex_RMA_GetBlockingVal(world, 1, last, 8, 0) - 1 < sent);
	} else if (me == 1) {
		compute();
	}
	barrier(world);
	free(sources);
}

static void immediate_transfers_never_wait(void)
{
	transfer_until_refused(8, 0);
	transfer_until_refused(1000, 0);
	transfer_until_refused(1200, 0);
	transfer_until_refused(9000, GEX_FLAG_ENABLE_LEAF_LC);
}

static void on_release(gex_Token_t token)
{
	(void)token;
	replies++;
}

/* Pauses of every length meet rank 0 as it stops polling a ring, and after it has. */
static void quiet_senders_are_heard_again(void)
{
	gex_AM_Index_t release = add_handler(endpoint, (gex_AM_Fn_t)on_release, 0);
	const unsigned int rounds = 60;

	begin((gex_AM_Fn_t)on_count, 0);
	for (unsigned int round = 0; me && round < rounds; round++) {
		gasnett_nsleep((uint64_t)(round + me) % rounds * 25000);
		gex_AM_RequestMedium0(world, 0, request_handler, payload, round * round,
				      GEX_EVENT_NOW, 0);
	}
	if (me) {
		GASNET_BLOCKUNTIL(replies);
		gex_AM_RequestMedium0(world, 0, request_handler, payload, 8, GEX_EVENT_NOW, 0);
	} else {
		GASNET_BLOCKUNTIL(requests == rounds * (ranks - 1));
		GASNET_BLOCKUNTIL(gexi_channels.active_count <= GEXI_ALWAYS_ACTIVE);
		for (gex_Rank_t rank = 1; rank < ranks; rank++)
			gex_AM_RequestShort0(world, rank, release, 0);
	}
	CHECK(gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS) == GASNET_OK);
	CHECK(me || requests == (rounds + 1) * (ranks - 1));
}

/* Each rank in turn sends requests, notifies and computes, while requests go to it as well. */
static void split_barrier_ignores_those_who_notified(void)
{
	begin((gex_AM_Fn_t)on_count, 0);
	for (gex_Rank_t busy = 0; busy < MIN(ranks, 3); busy++) {
		pid_t process = process_of(busy);
		gex_TM_t others = GEX_TM_INVALID;

		/* The first contact may need both ends. */
		gex_AM_RequestMedium0(world, next_rank, request_handler, payload, 8, GEX_EVENT_NOW,
				      0);
		gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS);
		gex_TM_Split(me == busy ? NULL : &others, world, 0, 0, NULL, 0,
			     GEX_FLAG_TM_NO_SCRATCH);
		barrier(world);
		gex_AM_RequestMedium0(world, next_rank, request_handler, payload, 8, GEX_EVENT_NOW,
				      0);
		gasnet_barrier_notify(7, 0);
		if (me == busy)
			compute();
		CHECK(gasnet_barrier_wait(7, 0) == GASNET_OK && requests == 2 * (busy + 1));
		if (me != busy) {
			gex_TM_Destroy(others, NULL, 0);
			if (previous_rank == busy)
				kill(process, SIGUSR1);
		}
	}
}

static atomic_uint handled_by_round[4];

static void on_round(gex_Token_t token, void *data, size_t size, gex_AM_Arg_t round)
{
	GASNETT_UNUSED_ARGS3(token, data, size);
	if (round % 8 == 0)
		gasnett_nsleep(100000);
	handled_by_round[round % COUNT(handled_by_round)]++;
}

static atomic_bool stop_polling;

static void *poll_until_stopped(void *unused)
{
	while (!stop_polling)
		gasnet_AMPoll();
	return unused;
}

/* Large requests take slower paths than the barrier, and a handler may be running in a thread. */
static void barrier_follows_requests_of_every_size(void)
{
	static const size_t sizes[] = { 65536, 0, 3000, 16000, 65000 };
	pthread_t poller;

	begin((gex_AM_Fn_t)on_round, 1);
	for (int round = 0; round < 40; round++) {
		gex_Rank_t target = (me + round) % ranks;

		if (round == 20)
			CHECK(!pthread_create(&poller, NULL, poll_until_stopped, NULL));
		gex_AM_RequestLong1(world, target, request_handler, payload,
				    round % 2 ? LONG_SIZE : 16000, segment_of(target),
				    GEX_EVENT_NOW, 0, round);
		for (size_t i = 0; i < COUNT(sizes); i++)
			gex_AM_RequestMedium1(world, target, request_handler, payload, sizes[i],
					      GEX_EVENT_NOW, 0, round);
		CHECK(gasnet_barrier(round, 0) == GASNET_OK);
		CHECK(atomic_exchange(&handled_by_round[round % COUNT(handled_by_round)], 0) ==
		      1 + COUNT(sizes));
	}
	stop_polling = true;
	pthread_join(poller, NULL);
}

/* All ranks run out of buffers inside handlers at once. */
static void replies_outnumber_buffers(void)
{
	begin((gex_AM_Fn_t)on_fetch, 1);
	for (int i = 0; i < 1000; i++) {
		gex_AM_RequestShort1(world, (me + 1 + i % 2) % ranks, request_handler, 0,
				     i % 3 ? 65536 : 20000 + i);
		if (i % 8 == 0)
			gex_AM_RequestMedium0(world, previous_rank, reply_handler, payload, 65536,
					      GEX_EVENT_NOW, 0);
	}
	GASNET_BLOCKUNTIL(replies == 1000 + 1000 / 8);
}

/* The last rank dies while it writes a message, and with bounce buffers of the others unread. */
static void sender_dies_in_mid_message(void)
{
	gex_Rank_t victim = ranks - 1;
	gexw_Health_t health[ranks];

	begin((gex_AM_Fn_t)on_count, 0);
	gexw_SurviveFailures();
	if (me == victim) {
		gasnett_nsleep(20000000);
		signal(SIGSEGV, SIG_DFL);
		gex_AM_RequestMedium0(world, 0, request_handler, (void *)8, 100, GEX_EVENT_NOW, 0);
	}
	for (int i = 0; i < 100; i++)
		gex_AM_RequestMedium0(world, victim, reply_handler, payload, 65536, GEX_EVENT_NOW,
				      0);
	GASNET_BLOCKUNTIL(gexw_QueryHealth(world, health));
	for (int i = 0; i < 300; i++)
		gex_AM_RequestMedium0(world, 0, request_handler, payload, 65536, GEX_EVENT_NOW, 0);
	GASNET_BLOCKUNTIL(me || requests == 300 * victim);
	CHECK(gasnet_barrier(0, 0) == GASNET_ERR_RESOURCE);
	world = gexw_TM_Shrink(world);
}

const struct scenario call_scenarios[] = {
	{ "immediate", immediate_never_waits },
	{ "immediate-transfers", immediate_transfers_never_wait },
	{ "quiet-senders", quiet_senders_are_heard_again },
	{ "split-barrier", split_barrier_ignores_those_who_notified },
	{ "long-requests", barrier_follows_requests_of_every_size },
	{ "many-replies", replies_outnumber_buffers },
	{ "sender-dies", sender_dies_in_mid_message },
	{ 0 },
};
