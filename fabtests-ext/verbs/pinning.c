/* Pinning stays within its budget, and never outlives the pages that it pinned. */
#include "rig.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define CAPS (FI_TAGGED | FI_RMA)
#define SIZE (256 * KIB)
#define CACHED .setting = "FI_WEFT_VERBS_CACHE=yes"

static uint8_t *map_at(void *address, size_t size)
{
	void *bytes =
		mmap(address, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0), -1, 0);

	CHECK(bytes != MAP_FAILED);
	return bytes;
}

/* The sanitizers' allocators unmap memory unseen, so that nothing may be cached. */
static bool can_cache(void)
{
	const char *asked = getenv("FI_WEFT_VERBS_CACHE");
	char path[4096];

	snprintf(path, sizeof(path), "%s/libweft-watcher.so", rig_setting("FI_PROVIDER_PATH"));
	return !SANITIZED && asked && !access(path, R_OK);
}

static void write_from(struct node *node, void *bytes, size_t size, struct window window)
{
	struct request request;

	COMPLETE(node, &request,
		 post_write(node, node->peer, bytes, size, window, FI_COMPLETION, &request));
}

static void read_into(struct node *node, void *bytes, size_t size, struct window window)
{
	struct request request;

	COMPLETE(node, &request,
		 post_read(node, node->peer, bytes, size, window, FI_COMPLETION, &request));
}

/* One message from `sender`, with each rank's own `bytes` as the buffer. */
static void pass(struct node *node, int sender, uint8_t *bytes, size_t size, uint64_t seed)
{
	struct request request;

	if (job_rank == sender) {
		FILL(bytes, size, seed);
		COMPLETE(node, &request,
			 post_tagged(node, node->peer, bytes, size, seed, FI_COMPLETION, &request));
	} else {
		COMPLETE(
			node, &request,
			post_receive(node, node->peer, bytes, size, seed, FI_COMPLETION, &request));
		CHECK_DATA(bytes, size, seed);
	}
}

static struct window open_window(struct node *node, size_t size)
{
	return window_of(!job_rank,
			 node_register(node, node_buffer(node, size), size, REMOTE_ACCESS));
}

JOB(pinning, a_working_set_that_fits_needs_no_packets, .bare = true, .node.caps = CAPS, CACHED)
{
	const size_t size = 2 * MIB;
	struct fi_weft_stats before, after;
	struct window window;
	uint8_t *bytes;
	size_t pinned;

	rig_open(node);
	window = open_window(node, size);
	if (job_rank)
		return;
	bytes = node_buffer(node, size);
	for (int use = 0; use < WARM_USES; use++)
		for (size_t offset = 0; offset <= size; offset += MIB / 2)
			read_into(node, bytes, 1, window_at(window, offset ? offset - 1 : 0));
	pinned = pinned_bytes();
	before = node_stats(node);
	FILL(bytes, size, 1);
	write_from(node, bytes, size, window);
	memset(bytes, 0, size);
	read_into(node, bytes, size, window);
	CHECK_DATA(bytes, size, 1);
	after = node_stats(node);
	CHECK_EQ(after.copied_bytes - before.copied_bytes, 2 * size);
	CHECK_EQ(after.packets_sent, before.packets_sent);
	CHECK_EQ(after.packets_received, before.packets_received);
	if (can_cache())
		CHECK(pinned_bytes() >= pinned + size);
}

static void become_nobody_with_limit(size_t limit)
{
	rig_guest();
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ limit, limit }));
	CHECK(!setgid(NOBODY) && !setuid(NOBODY));
}

JOB(pinning, four_times_the_budget_without_root, .bare = true, .preload = true, .node.caps = CAPS,
    CACHED)
{
	const size_t limit = 4 * MIB, budget = limit / 4 * 3, size = 4 * budget;
	const size_t pieces = size / SIZE;
	struct window window;
	uint8_t *bytes;

	become_nobody_with_limit(limit);
	rig_open(node);
	window = open_window(node, size);
	bytes = node_buffer(node, size);
	FILL(bytes, size, job_rank);
	for (size_t piece = 0; piece < pieces; piece++) {
		struct window at = window_at(window, piece * SIZE);

		if (piece % 4 == 1)
			warm_window(node, node->peer, at, 1);
		write_from(node, bytes + piece * SIZE, SIZE, at);
		CHECK(pinned_bytes() <= budget);
	}
	memset(bytes, 0, size);
	read_into(node, bytes, size, window);
	CHECK_DATA(bytes, size, job_rank);
	CHECK_THAT(node_stats(node).copied_bytes >= 2 * budget, "windows were never evicted");

	for (size_t piece = 0; piece < pieces; piece++) {
		pass(node, (int)(piece % 2), bytes + piece * SIZE, SIZE, piece);
		CHECK(pinned_bytes() <= budget);
	}
	pass(node, 0, bytes, 2 * budget, pieces);
}

JOB(pinning, too_low_a_limit_is_named, .bare = true, .preload = true)
{
	struct request request = { 0 };
	ssize_t result;

	if (job_rank)
		become_nobody_with_limit(64 * KIB);
	rig_open(node);
	TRY_POST(node, result, post_tagged(node, node->peer, "", 1, 0, FI_COMPLETION, &request));
	CHECK_EQ(result, 0);
	AWAIT_ERROR(node, &request, ANY_ERROR);
	CHECK_THAT(strstr(request.completion.text, "ulimit -l"), "the error is: %s",
		   request.completion.text);
}

/* Each gives `bytes` other pages at the same address. */

static void renew_by_munmap(uint8_t *bytes)
{
	CHECK(!munmap(bytes, SIZE));
	map_at(bytes, SIZE);
}

static void renew_one_page(uint8_t *bytes)
{
	CHECK(mmap(bytes + SIZE / 2, 1, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
}

static void renew_by_moving_away(uint8_t *bytes)
{
	uint8_t *elsewhere = map_at(NULL, SIZE);

	CHECK(mremap(bytes, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere) == elsewhere);
	map_at(bytes, SIZE);
}

static void renew_by_moving_onto(uint8_t *bytes)
{
	CHECK(mremap(map_at(NULL, SIZE), SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, bytes) ==
	      bytes);
}

static void renew_by_madvise(uint8_t *bytes)
{
	CHECK(!madvise(bytes, SIZE, MADV_DONTNEED));
}

static void renew_amid_many_unmaps(uint8_t *bytes)
{
	uint8_t *other = map_at(NULL, 1);

	renew_by_madvise(bytes);
	for (int i = 0; i < 5000; i++)
		CHECK(!madvise(other, 1, MADV_DONTNEED));
}

/* The parent's next store would copy the page, if the child still shared it. */
static void renew_by_fork(uint8_t *bytes)
{
	pid_t child;

	FILL(bytes, SIZE, 0);
	child = job_fork();
	if (!child) {
		CHECK_DATA(bytes, SIZE, 0);
		for (;;)
			pause();
	}
	memset(bytes, 1, SIZE);
}

/* Uses `bytes` in every role: as the source and the destination of messages and of RMA. */
static void use(struct node *node, uint8_t *bytes, struct window window)
{
	static uint64_t seed;
	uint8_t *witness = node_buffer(node, SIZE);

	pass(node, 0, bytes, SIZE, ++seed);
	pass(node, 1, bytes, SIZE, ++seed);
	FILL(bytes, SIZE, ++seed);
	write_from(node, bytes, SIZE, window);
	read_into(node, witness, SIZE, window);
	CHECK_DATA(witness, SIZE, seed);
	memset(bytes, 0, SIZE);
	read_into(node, bytes, SIZE, window);
	CHECK_DATA(bytes, SIZE, seed);
}

static void reuse_buffers(struct node *node)
{
	static void (*const renewals[])(uint8_t *) = {
		renew_by_munmap,      renew_one_page,   renew_by_moving_away,
		renew_by_moving_onto, renew_by_madvise, renew_amid_many_unmaps,
		renew_by_fork,
	};
	uint8_t *bytes = map_at(NULL, SIZE);
	struct window window;
	size_t pinned;

	rig_open(node);
	window = open_window(node, SIZE);
	warm_window(node, node->peer, window, 1);
	BARRIER(node);
	pinned = pinned_bytes();
	use(node, bytes, window);
	CHECK_EQ(pinned_bytes() >= pinned + 2 * SIZE, can_cache());
	for (size_t i = 0; i < COUNT_OF(renewals); i++) {
		job_note("renewal %zu", i);
		renewals[i](bytes);
		use(node, bytes, window);
	}

	/* First blocks that are mapped one by one, then blocks at the top of the heap. */
	mallopt(M_TRIM_THRESHOLD, 0);
	for (int round = 0; round < 4; round++) {
		job_note("free, round %d", round);
		mallopt(M_MMAP_THRESHOLD, (int)(round < 2 ? SIZE / 2 : 16 * SIZE));
		bytes = malloc(8 * SIZE);
		CHECK(bytes);
		use(node, bytes + 7 * SIZE, window);
		free(bytes);
		malloc_trim(0);
	}
	CHECK(node_stats(node).copied_bytes > COUNT_OF(renewals) * 3 * SIZE);
}

JOB(pinning, buffers_get_new_pages_under_the_hooks, .bare = true, .node.caps = CAPS, CACHED)
{
	reuse_buffers(node);
}

JOB(pinning, buffers_get_new_pages, .bare = true, .node.caps = CAPS)
{
	reuse_buffers(node);
}

JOB(pinning, read_only_sources, .bare = true, .node.caps = CAPS)
{
	uint8_t *bytes = map_at(NULL, SIZE);
	struct window window, read_only;
	struct transfer *receive;
	struct request request;
	uint8_t *witness;

	rig_open(node);
	FILL(bytes, SIZE, 7);
	CHECK(!mprotect(bytes, SIZE, PROT_READ));
	window = open_window(node, SIZE);
	read_only = window_of(!job_rank, node_register(node, bytes, SIZE, FI_REMOTE_READ));
	warm_window(node, node->peer, window, 1);
	warm_window(node, node->peer, read_only, 1);

	receive = start_receive(node, node->peer, SIZE, 7);
	COMPLETE(node, &request,
		 post_tagged(node, node->peer, bytes, SIZE, 7, FI_COMPLETION, &request));
	FINISH(node, receive);
	write_from(node, bytes, SIZE, window);
	for (int source = 0; source < 2; source++) {
		witness = node_buffer(node, SIZE);
		read_into(node, witness, SIZE, source ? read_only : window);
		CHECK_DATA(witness, SIZE, 7);
	}
	CHECK(node_stats(node).copied_bytes >= 3 * SIZE);
}

JOB(pinning, the_whole_address_space, .bare = true, .node.caps = CAPS)
{
	const size_t size = 3 * MIB;
	uint8_t *bytes = map_at(NULL, size), *source;
	struct region region;
	struct window window;

	rig_open(node);
	region = *node_register(node, NULL, SIZE_MAX, REMOTE_ACCESS);
	CHECK_EQ(pinned_bytes(), 0);
	region.window.address = (uintptr_t)bytes + MIB;
	window = window_of(!job_rank, &region);
	source = node_buffer(node, SIZE);
	for (uint64_t seed = 0; seed < 2; seed++) {
		warm_window(node, node->peer, window, 1);
		FILL(source, SIZE, seed);
		write_from(node, source, SIZE, window);
		BARRIER(node);
		CHECK_DATA(bytes + MIB, SIZE, seed);
		CHECK(!madvise(bytes, size, MADV_DONTNEED));
		QUIET_BARRIER();
	}
}
