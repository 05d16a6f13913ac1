/* What a rank keeps in its address space: libraries, and its neighbours' segments. */
#include "scenarios.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LARGE_SEGMENT (1 << 20)
#define ROUNDS 3

static unsigned int count_mappings(const char *name)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned int count = 0;
	char line[1024];

	CHECK(maps);
	while (fgets(line, sizeof(line), maps))
		count += strstr(line, name) != NULL;
	fclose(maps);
	return count;
}

void report_libfabric(void)
{
	if (me == 0)
		printf("libfabric is %s\n", count_mappings("libfabric.so") ? "loaded" : "absent");
}

void report_mappings(void)
{
	if (me == 0)
		printf("%u mappings\n", count_mappings("gasnet-segment"));
}

/* Makes this process's files in /proc as closed to the others as those of another container. */
__attribute__((constructor)) static void hide_if_asked(void)
{
	struct __user_cap_data_struct none[2] = { 0 };

	if (!getenv("TEST_HIDES_FILES"))
		return;
	CHECK(!syscall(SYS_capset,
		       &(struct __user_cap_header_struct){ _LINUX_CAPABILITY_VERSION_3, 0 }, none));
	CHECK(!prctl(PR_SET_DUMPABLE, 0));
}

static size_t resident_pages(void *start)
{
	static unsigned char pages[LARGE_SEGMENT / 4096];
	size_t count = 0;

	CHECK(!mincore(start, LARGE_SEGMENT, pages));
	for (size_t i = 0; i < LARGE_SEGMENT / GASNET_PAGESIZE; i++)
		count += pages[i] & 1;
	return count;
}

void test_destroyed_segments(void)
{
	unsigned int mappings = 0;
	gex_TM_t pair;
	gex_EP_t ep;

	CHECK(!gex_EP_Create(&ep, client, GEX_EP_CAPABILITY_RMA, 0));
	pair = gex_TM_Pair(endpoint, gex_EP_QueryIndex(ep));
	for (int round = 0; round < ROUNDS; round++) {
		gex_Segment_t segment;
		void *far, *near;

		CHECK(!gex_Segment_Create(&segment, client, NULL, LARGE_SEGMENT, GEX_MK_HOST, 0));
		memset(gex_Segment_QueryAddr(segment), round + 1, LARGE_SEGMENT);
		CHECK(!gex_EP_BindSegment(ep, segment, 0));
		CHECK(!gex_EP_PublishBoundSegment(world, &ep, 1, 0));
		CHECK(!gex_Segment_QueryBound(pair, next_rank, &far, &near, NULL));
		CHECK(gex_RMA_GetBlockingVal(pair, next_rank, far, 1, 0) == round + 1U);
		CHECK(!near || resident_pages(near));
		if (!round)
			mappings = count_mappings("gasnet-segment");
		CHECK(!near || count_mappings("gasnet-segment") == mappings);
		barrier(world);
		gex_Segment_Destroy(segment, 0);
		barrier(world);
		CHECK(!near || next_rank == me || !resident_pages(near));
	}
}
