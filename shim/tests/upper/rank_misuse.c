/* Scenarios that misuse a call, and so must end the job with a message. */
#include "scenarios.h"

static uint64_t words[4];

static void bad_root(void)
{
	gex_Coll_BroadcastNB(world, 77, words, words, 8, 0);
}

static void bad_operator(void)
{
	gex_Coll_ReduceToAllNB(world, words, words, GEX_DT_DBL, 8, 1, GEX_OP_XOR, NULL, NULL, 0);
}

static void bad_element_size(void)
{
	gex_Coll_ReduceToAllNB(world, words, words, GEX_DT_I32, 8, 1, GEX_OP_ADD, NULL, NULL, 0);
}

static void broadcast(gex_Rank_t root, size_t size)
{
	gex_Event_Wait(gex_Coll_BroadcastNB(world, root, segment_of(me), segment_of(me), size, 0));
}

static void differing_sizes(void)
{
	broadcast(0, me ? 8 : 16);
}

/* The sizes choose different ways, or different algorithms. The root may run far ahead. */
static void differing_by_way(size_t root_size, size_t size)
{
	broadcast(0, me ? size : root_size);
	for (int i = 0; i < 1000; i++)
		broadcast(0, 64 + i);
}

static void word_or_array(void)
{
	differing_by_way(100, 0);
}

static void short_message(void)
{
	differing_by_way(100, 200);
}

static void tree_or_ring(void)
{
	gex_Event_Wait(gex_Coll_ReduceToAllNB(world, segment_of(me), segment_of(me), GEX_DT_U64, 8,
					      me ? 100000 : 100, GEX_OP_ADD, NULL, NULL, 0));
}

static void differing_roots(void)
{
	broadcast(next_rank, 8);
}

static void differing_then_destroyed(void)
{
	CHECK(!gex_TM_Split(&world, world, 0, 0, NULL, 0, GEX_FLAG_TM_NO_SCRATCH));
	broadcast(0, me ? 200 : 100);
	gex_TM_Destroy(world, NULL, 0);
	GASNET_BLOCKUNTIL(false);
}

static void pair_as_team(void)
{
	gex_Coll_BarrierNB(gex_TM_Pair(endpoint, 0), 0);
}

static void second_notify(void)
{
	gasnet_barrier_notify(0, 0);
	gasnet_barrier_notify(0, 0);
}

static void unequal_lists(void)
{
	gex_Memvec_t target = { segment_of(next_rank), 8 }, source = { words, 16 };

	gex_VIS_VectorPutBlocking(world, next_rank, 1, &target, 1, &source, 0);
}

static void stride_out_of_segment(void)
{
	const ptrdiff_t down = -8, up = 8;
	const size_t count = 2;

	gex_VIS_StridedPutBlocking(world, next_rank, segment_of(next_rank), &down, words, &up, 8,
				   &count, 1, 0);
}

static void bad_notification(void)
{
	gexw_PutNotify(world, next_rank, NULL, NULL, 0, GEXW_NOTIFICATIONS, 1);
}

static void on_nothing(void)
{
	gasnett_fatalerror("the handler ran");
}

/* Sends a Short request of one argument. */
static void call_entry(gex_Flags_t flags, unsigned int count)
{
	gex_AM_Entry_t entry = { 200, on_nothing, flags, count, NULL, "on_nothing" };

	CHECK(!gex_EP_RegisterHandlers(endpoint, &entry, 1));
	barrier(world);
	gex_AM_RequestShort1(world, next_rank, entry.gex_index, 0, 5);
	GASNET_BLOCKUNTIL(false);
}

static void wrong_count(void)
{
	call_entry(GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_SHORT, 2);
}

static void wrong_category(void)
{
	call_entry(GEX_FLAG_AM_REQREP | GEX_FLAG_AM_MEDLONG, 1);
}

static void wrong_role(void)
{
	call_entry(GEX_FLAG_AM_REPLY | GEX_FLAG_AM_SHORT, 1);
}

static void no_exchange_target(void)
{
	gasnet_coll_exchange(GASNET_TEAM_ALL, NULL, words, 8, GASNET_COLL_LOCAL);
}

const struct scenario misuse_scenarios[] = {
	{ "bad-root", bad_root },
	{ "bad-operator", bad_operator },
	{ "bad-element-size", bad_element_size },
	{ "differing-sizes", differing_sizes },
	{ "word-or-array", word_or_array },
	{ "short-message", short_message },
	{ "tree-or-ring", tree_or_ring },
	{ "differing-roots", differing_roots },
	{ "differing-then-destroyed", differing_then_destroyed },
	{ "pair-as-team", pair_as_team },
	{ "second-notify", second_notify },
	{ "unequal-lists", unequal_lists },
	{ "stride-out-of-segment", stride_out_of_segment },
	{ "bad-notification", bad_notification },
	{ "wrong-count", wrong_count },
	{ "wrong-category", wrong_category },
	{ "wrong-role", wrong_role },
	{ "no-exchange-target", no_exchange_target },
	{ 0 },
};
