/* Runs the core's scenarios that its arguments name; "all" runs those that succeed. */
#include "scenarios.h"

#include <sched.h>

static void describe_job(void)
{
	gex_Rank_t neighbourhoods, hosts;
	cpu_set_t processors;

	sched_getaffinity(0, sizeof(processors), &processors);
	gex_System_QueryMyPosition(&neighbourhoods, NULL, &hosts, NULL);
	if (me == 0)
		printf("%u ranks, %u hosts, %u neighbourhoods, limit %zu, %d processors\n", ranks,
		       hosts, neighbourhoods, (size_t)gasnet_getMaxGlobalSegmentSize(),
		       CPU_COUNT(&processors));
}

static const struct scenario scenarios[] = {
	{ "describe", describe_job },
	{ "arguments", test_arguments },
	{ "payloads", test_payloads },
	{ "reductions", test_reductions },
	{ "flood", test_flood },
	{ "gather", test_gather },
	{ "immediate", test_immediate },
	{ "threads", test_threads },
	{ "transfers", test_transfers },
	{ "events", test_events },
	{ "atomics", test_atomics },
	{ "endpoints", test_endpoints },
	{ "destroyed-segments", test_destroyed_segments },
	{ "libfabric", report_libfabric },
	{ "mappings", report_mappings },
	{ "legacy", test_legacy },
	{ "own-requests", test_own_requests },
};

static void run(const char *name)
{
	bool found = false;

	for (size_t i = 0; i < COUNT(scenarios); i++)
		if (!strcmp(name, scenarios[i].name) || !strcmp(name, "all")) {
			scenarios[i].run();
			barrier(world);
			found = true;
		}
	if (!found && !run_fault(name) && !run_ending(name) && me == 0)
		printf("argument <%s>\n", name);
}

static void late_barrier(void)
{
	barrier(world);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "late-barrier"))
		atexit(late_barrier);
	run_rank(argc, argv, run);
	return 0;
}
