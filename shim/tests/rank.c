/* Starts a rank, and runs the scenarios that its arguments name; "all" runs those that succeed. */
#include "rank.h"

#include <sched.h>

gex_Client_t client;
gex_EP_t endpoint;
gex_TM_t team;
gex_Rank_t rank, ranks, next, previous;

/* PMIx leaks a few strings as it starts. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libpmix";
}

void barrier(void)
{
	gex_Event_Wait(gex_Coll_BarrierNB(team, 0));
}

char *segment_of(gex_TM_t tm, gex_Rank_t owner)
{
	void *address;

	REQUIRE(gex_Segment_QueryBound(tm, owner, &address, NULL, NULL) == GASNET_OK);
	return address;
}

gex_AM_Index_t add_handler(gex_EP_t ep, gex_AM_Fn_t handler, unsigned int count)
{
	gex_AM_Entry_t entry = { .gex_fnptr = handler, .gex_nargs = count };

	REQUIRE(gex_EP_RegisterHandlers(ep, &entry, 1) == GASNET_OK);
	barrier();
	return entry.gex_index;
}

static unsigned char pattern(size_t index, unsigned int seed)
{
	return seed * 131 + index * 7 + (index >> 8);
}

void fill(void *bytes, size_t size, unsigned int seed)
{
	for (size_t i = 0; i < size; i++)
		((unsigned char *)bytes)[i] = pattern(i, seed);
}

bool filled(const void *bytes, size_t size, unsigned int seed)
{
	for (size_t i = 0; i < size; i++)
		if (((const unsigned char *)bytes)[i] != pattern(i, seed))
			return false;
	return true;
}

static void describe_job(void)
{
	gex_Rank_t neighbourhoods, hosts;
	cpu_set_t processors;

	sched_getaffinity(0, sizeof(processors), &processors);
	gex_System_QueryMyPosition(&neighbourhoods, NULL, &hosts, NULL);
	if (rank == 0)
		printf("%u ranks, %u hosts, %u neighbourhoods, limit %zu, %d processors\n", ranks,
		       hosts, neighbourhoods, (size_t)gasnet_getMaxGlobalSegmentSize(),
		       CPU_COUNT(&processors));
}

static const struct scenario {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	{ "describe", describe_job },    { "arguments", test_arguments },
	{ "payloads", test_payloads },   { "flood", test_flood },
	{ "gather", test_gather },       { "immediate", test_immediate },
	{ "threads", test_threads },     { "transfers", test_transfers },
	{ "events", test_events },       { "atomics", test_atomics },
	{ "endpoints", test_endpoints }, { "legacy", test_legacy },
};

static void run(const char *name)
{
	bool found = false;

	for (size_t i = 0; i < sizeof(scenarios) / sizeof(scenarios[0]); i++)
		if (!strcmp(name, scenarios[i].name) || !strcmp(name, "all")) {
			scenarios[i].run();
			barrier();
			found = true;
		}
	if (!found && !run_fault(name) && rank == 0)
		printf("argument <%s>\n", name);
}

int main(int argc, char **argv)
{
	gex_Segment_t segment;

	if (argc > 1 && !strcmp(argv[1], "late-barrier"))
		atexit(barrier);
	REQUIRE(!gex_Client_Init(&client, &endpoint, &team, "TEST", &argc, &argv,
				 GEX_FLAG_USES_GASNET1));
	rank = gex_TM_QueryRank(team);
	ranks = gex_TM_QuerySize(team);
	next = (rank + 1) % ranks;
	previous = (rank + ranks - 1) % ranks;
	if (gex_Segment_Attach(&segment, team, SEGMENT_SIZE)) {
		uintptr_t limit = gasnet_getMaxLocalSegmentSize();

		REQUIRE(gex_Segment_Attach(&segment, team, limit) == GASNET_OK);
	}
	for (int i = 1; i < argc; i++)
		run(argv[i]);
	if (rank == 0)
		printf("passed\n");
	barrier();
	return 0;
}
