/* The core's calls, on each way of reaching a peer, and what it says to bad input. */
#include "job.h"

#include <criterion/criterion.h>
#include <criterion/parameterized.h>

/* Criterion copies a parameter to the test's process, so it holds no pointers. */
struct route {
	char command[96], phrase[48];
};

ParameterizedTestParameters(core, calls_work)
{
	static struct route routes[] = {
		{ "rank-smp all", "1 ranks, 1 hosts, 1 neighbourhoods" },
		{ "GASNET_PSHM_NODES=3 rank-smp all", "3 ranks, 1 hosts, 1 neighbourhoods" },
		{ "FI_WEFT_STATS=1 gasnetrun_ofi -n 2 rank-ofi all", "weft: stats" },
		{ "GASNET_SUPERNODE_MAXSIZE=2 gasnetrun_ofi -n 3 rank-ofi all",
		  "2 neighbourhoods" },
		{ "FI_PROVIDER=tcp gasnetrun_ofi -n 3 rank-ofi all", "1 neighbourhoods" },
		{ "FI_PROVIDER=tcp GASNET_SUPERNODE_MAXSIZE=2 gasnetrun_ofi -n 3 rank-ofi all",
		  "2 neighbourhoods" },
		{ "FI_PROVIDER=shm GASNET_SUPERNODE_MAXSIZE=1 gasnetrun_ofi -n 2 rank-ofi all",
		  "2 neighbourhoods" },
		{ "FI_PROVIDER=absent gasnetrun_smp -n 2 rank-smp all", "1 neighbourhoods" },
		/* Many senders to one rank. */
		{ "GASNET_PSHM_NODES=35 rank-smp gather", "passed" },
	};

	return cr_make_param_array(struct route, routes, sizeof(routes) / sizeof(*routes));
}

ParameterizedTest(struct route *route, core, calls_work)
{
	job_expect(0, route->phrase, "%s", route->command);
}

static void expect_misuse(const char *fault, const char *message)
{
	job_expect(1, message, "GASNET_PSHM_NODES=2 rank-smp fault=%s", fault);
}

Test(misuse, messages)
{
	expect_misuse("handler", "gex_AM_RequestShort: rank 1 named handler 1, which is not reg");
	expect_misuse("second-reply", "gex_AM_ReplyShort: handler 255 has replied already");
	expect_misuse("rank", "gex_AM_RequestShort: rank 2 is out of range for a team of 2");
	expect_misuse("size", "gex_AM_RequestMedium: a payload of 65537 bytes is over the limit");
}

Test(misuse, addresses)
{
	expect_misuse("long", "gex_AM_RequestLong: 16 bytes at 0x");
	expect_misuse("put", "are outside the segment of rank 0");
	expect_misuse("get", "gex_RMA_GetNB: rank 4294967295 is out of range");
	expect_misuse("alignment", "is not aligned to 8 bytes");
	expect_misuse("operation", "gex_AD_OpNBI: 0x4 is not one of the domain's operations");
}

Test(settings, impossible_segment_is_refused_with_the_size_that_works)
{
	job_expect(0, "up to 1048576 would work",
		   "GASNET_MAX_SEGSIZE=' 2 mb/h' GASNET_PSHM_NODES=2 rank-smp");
	job_expect(0, "limit 134217728,", "GASNET_MAX_SEGSIZE=128.0MB/P rank-smp describe");
}

Test(settings, bad_values_are_named)
{
	job_expect(1, "GASNET_MAX_SEGSIZE=lots", "GASNET_MAX_SEGSIZE=lots rank-smp");
	job_expect(1, "GASNET_PSHM_NODES=2x", "GASNET_PSHM_NODES=2x rank-smp");
	job_expect(1, "FI_PROVIDER=absent", "FI_PROVIDER=absent rank-ofi");
}

Test(start_up, neighbours_load_libfabric_only_for_memory_of_their_own)
{
	job_expect(0, "libfabric is absent\nlibfabric is loaded",
		   "gasnetrun_ofi -n 3 rank-ofi payloads flood reductions transfers atomics "
		   "destroyed-segments "
		   "libfabric endpoints libfabric");
}

/* Two segments a rank: its own, and at most 16 files of the others'. */
Test(start_up, a_rank_maps_no_more_as_the_job_grows)
{
	job_expect(0, "34 mappings\npassed", "gasnetrun_smp -n 37 rank-smp transfers mappings");
}

Test(start_up, ranks_that_cannot_open_one_anothers_files_still_share_memory)
{
	job_expect(0, "libfabric is loaded\n2 ranks, 1 hosts, 1 neighbourhoods",
		   "TEST_HIDES_FILES=1 gasnetrun_smp -n 2 rank-smp libfabric describe transfers "
		   "reductions");
}
