/* Scenarios for GASNet-1's prototype collectives. */
#include "scenarios.h"

static uint64_t seed_of(gex_Rank_t from, gex_Rank_t to)
{
	return from * 1000 + to;
}

static void check_pieces(size_t size, gex_Rank_t root, int flags)
{
	char *source = allocate(ranks * size), *targets = allocate((3 * ranks + 2) * size);
	char *heard = targets, *dealt = heard + size, *gathered = dealt + size;
	char *everywhere = gathered + ranks * size, *exchanged = everywhere + ranks * size;
	const char *if_root = me == root ? source : NULL;
	gasnet_coll_handle_t handles[4];

	for (gex_Rank_t rank = 0; rank < ranks; rank++)
		fill_pattern(source + rank * size, size, seed_of(me, rank));
	gasnet_coll_broadcast(GASNET_TEAM_ALL, heard, root, if_root, size, flags);
	handles[0] = gasnet_coll_scatter_nb(GASNET_TEAM_ALL, dealt, root, if_root, size, flags);
	handles[1] = gasnet_coll_gather_nb(GASNET_TEAM_ALL, root, if_root ? gathered : NULL, source,
					   size, flags);
	handles[2] = gasnet_coll_gather_all_nb(GASNET_TEAM_ALL, everywhere, source, size, flags);
	handles[3] = gasnet_coll_exchange_nb(GASNET_TEAM_ALL, exchanged, source, size, flags);
	while (gasnet_coll_try_sync(handles[0]) != GASNET_OK)
		continue;
	gasnet_coll_wait_sync_all(handles + 1, COUNT(handles) - 1);
	CHECK(has_pattern(heard, size, seed_of(root, 0)));
	CHECK(has_pattern(dealt, size, seed_of(root, me)));
	for (gex_Rank_t rank = 0; rank < ranks; rank++) {
		CHECK(!if_root || has_pattern(gathered + rank * size, size, seed_of(rank, 0)));
		CHECK(has_pattern(everywhere + rank * size, size, seed_of(rank, 0)));
		CHECK(has_pattern(exchanged + rank * size, size, seed_of(rank, me)));
	}
	free(source);
	free(targets);
}

/* A late rank writes the root's source before it calls, and the root reads that rank's result. */
static void check_synchronisation(gex_RMA_Value_t value)
{
	const int flags = GASNET_COLL_IN_ALLSYNC | GASNET_COLL_OUT_ALLSYNC | GASNET_COLL_LOCAL;
	const size_t size = sizeof(value);
	gex_Rank_t late = ranks - 1;

	if (me == late) {
		gasnett_nsleep(2000000);
		gex_RMA_PutBlockingVal(world, 0, segment_of(0), value, size, 0);
	}
	gasnet_coll_broadcast(GASNET_TEAM_ALL, segment_of(me) + size, 0, segment_of(me), size,
			      flags);
	CHECK(gex_RMA_GetBlockingVal(world, late, segment_of(late) + size, size, 0) == value);
}

static void prototype_collectives(void)
{
	static const size_t sizes[] = { 0, 4, 56, 57, 600, 20000 };
	int name;

	for (size_t i = 0; i < COUNT(sizes); i++)
		check_pieces(sizes[i], i % ranks,
			     GASNET_COLL_LOCAL | GASNET_COLL_IN_NOSYNC << i % 3 |
				     GASNET_COLL_OUT_NOSYNC << i / 2);
	for (gex_RMA_Value_t value = 100; value < 104; value++)
		check_synchronisation(value);
	gasnet_coll_barrier_notify(GASNET_TEAM_ALL, 5, 0);
	CHECK(gasnet_coll_barrier_wait(GASNET_TEAM_ALL, 5, 0) == GASNET_OK);
	CHECK(!gasnet_coll_barrier_result(GASNET_TEAM_ALL, &name) && name == 5);
}

const struct scenario prototype_scenarios[] = {
	{ "prototypes", prototype_collectives },
	{ 0 },
};
