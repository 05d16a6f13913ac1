/* Runs the scenarios that its arguments name, and ends the job with status 0 if all hold. */
#include "rank.h"

gex_EP_t endpoint;
gex_TM_t world;
gex_Rank_t me, ranks, next_rank, previous_rank;

char *segment_of(gex_Rank_t jobrank)
{
	void *address;

	gex_Event_Wait(gex_EP_QueryBoundSegmentNB(world, jobrank, &address, NULL, NULL, 0));
	return address;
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

static void run(const char *name)
{
	const struct scenario *lists[] = { collective_scenarios, vis_scenarios, extension_scenarios,
					   misuse_scenarios };

	for (size_t i = 0; i < COUNT(lists); i++) {
		for (const struct scenario *scenario = lists[i]; scenario->name; scenario++) {
			if (!strcmp(scenario->name, name)) {
				scenario->run();
				return;
			}
		}
	}
	gasnett_fatalerror("no scenario is called %s", name);
}

int main(int argc, char **argv)
{
	gex_Client_t client;
	gex_Segment_t segment;

	CHECK(!gex_Client_Init(&client, &endpoint, &world, "UPPER", &argc, &argv,
			       GEX_FLAG_USES_GASNET1));
	CHECK(!gex_Segment_Attach(&segment, world, SEGMENT_SIZE));
	me = gex_TM_QueryRank(world);
	ranks = gex_TM_QuerySize(world);
	next_rank = (me + 1) % ranks;
	previous_rank = (me + ranks - 1) % ranks;
	for (int i = 1; i < argc; i++) {
		run(argv[i]);
		barrier(world);
	}
	if (gex_TM_QueryRank(world) == 0)
		puts("passed");
	fflush(stdout);
	barrier(world);
	gasnet_exit(0);
}
