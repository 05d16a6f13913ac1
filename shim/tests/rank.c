/* Starts a rank, and helps its scenarios. */
#include "rank.h"

#include <gasnet_weft.h>

gex_Client_t client;
gex_EP_t endpoint;
gex_TM_t world;
gex_Rank_t me, ranks, next_rank, previous_rank;

/* PMIx leaks a few strings as it starts. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libpmix";
}

char *bound_segment_of(gex_TM_t tm, gex_Rank_t owner)
{
	void *address;

	CHECK(gex_Segment_QueryBound(tm, owner, &address, NULL, NULL) == GASNET_OK);
	return address;
}

char *segment_of(gex_Rank_t jobrank)
{
	return bound_segment_of(gex_TM_Pair(endpoint, 0), jobrank);
}

void barrier(gex_TM_t tm)
{
	CHECK(gexw_EventWait(gex_Coll_BarrierNB(tm, 0), GEXW_BLOCK) == GEXW_OK);
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size + 1);

	CHECK(memory);
	return memory;
}

size_t random_below(size_t limit)
{
	static unsigned short state[3] = { 1, 2, 3 };

	return nrand48(state) % limit;
}

static unsigned char pattern_byte(size_t position, uint64_t seed)
{
	return (position + seed * 7919 + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 56;
}

void fill_pattern(void *bytes, size_t size, uint64_t seed)
{
	for (size_t i = 0; i < size; i++)
		((unsigned char *)bytes)[i] = pattern_byte(i, seed);
}

bool has_pattern(const void *bytes, size_t size, uint64_t seed)
{
	for (size_t i = 0; i < size; i++)
		if (((const unsigned char *)bytes)[i] != pattern_byte(i, seed))
			return false;
	return true;
}

gex_AM_Index_t add_handler(gex_EP_t ep, gex_AM_Fn_t handler, unsigned int count)
{
	gex_AM_Entry_t entry = { .gex_fnptr = handler, .gex_nargs = count };

	CHECK(gex_EP_RegisterHandlers(ep, &entry, 1) == GASNET_OK);
	barrier(world);
	return entry.gex_index;
}

void run_rank(int argc, char **argv, void (*run)(const char *name))
{
	gex_Segment_t segment;

	CHECK(!gex_Client_Init(&client, &endpoint, &world, "TEST", &argc, &argv,
			       GEX_FLAG_USES_GASNET1));
	me = gex_TM_QueryRank(world);
	ranks = gex_TM_QuerySize(world);
	next_rank = (me + 1) % ranks;
	previous_rank = (me + ranks - 1) % ranks;
	if (gex_Segment_Attach(&segment, world, SEGMENT_SIZE))
		CHECK(!gex_Segment_Attach(&segment, world, gasnet_getMaxLocalSegmentSize()));
	for (int i = 1; i < argc; i++)
		run(argv[i]);
	if (gex_TM_QueryRank(world) == 0)
		puts("passed");
	barrier(world);
}
