/* Memory whose pages change between transfers, in a program that has not offered FI_MR_ALLOCATED.
 */
#include "../harness/harness.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOVING .node.caps = FI_TAGGED | FI_RMA | FI_ATOMIC, .node.moving_pages = true
#define SIZE (512 * KIB)

static int file = -1;

/* The raw call goes past any hook in the C library. */
static uint8_t *map(uint8_t *at, bool shared)
{
	long mapped;

	if (file >= 0)
		close(file);
	file = shared ? memfd_create("pages", MFD_CLOEXEC) : -1;
	CHECK(!shared || !ftruncate(file, SIZE));
	mapped = syscall(SYS_mmap, at, SIZE, PROT_READ | PROT_WRITE,
			 (shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS) | (at ? MAP_FIXED : 0),
			 file, 0);
	CHECK(mapped != -1);
	return (uint8_t *)mapped;
}

/* Gives `bytes` other pages, in the `step`th way. It starts as a file's. Returns false after the
 * last. */
static bool renew(uint8_t *bytes, int step)
{
	job_note("step %d", step);
	if (step == 0)
		CHECK(!ftruncate(file, 0) && !ftruncate(file, SIZE));
	else if (step <= 3)
		map(bytes, step == 1);
	else if (step == 4)
		CHECK(!syscall(SYS_madvise, bytes, SIZE, MADV_DONTNEED));
	return step <= 4;
}

static void use_region(struct node *node, uint8_t *bytes, uint8_t *local, struct window to,
		       size_t size)
{
	static uint64_t seed;
	struct request request;

	seed += 2;
	if (job_rank == 1)
		FILL(bytes, size, seed);
	BARRIER(node);
	if (job_rank == 0) {
		COMPLETE(node, &request, post_read(node, node->peer, local, size, to, 0, &request));
		CHECK_DATA(local, size, seed);
		FILL(local, size, seed + 1);
		COMPLETE(node, &request,
			 post_write(node, node->peer, local, size, to, FI_DELIVERY_COMPLETE,
				    &request));
	}
	BARRIER(node);
	if (job_rank == 1)
		CHECK_DATA(bytes, size, seed + 1);
}

JOB(pages, a_region_follows_its_pages, MOVING)
{
	uint8_t *bytes = map(NULL, true), *local = node_buffer(node, SIZE);
	struct window to = window_of(1, node_register(node, bytes, SIZE, REMOTE_ACCESS));
	int step = 0;

	do {
		use_region(node, bytes, local, to, SMALL);
		use_region(node, bytes, local, to, SIZE);
		if (job_rank == 0)
			warm_window(node, node->peer, to, SMALL);
		BARRIER(node);
	} while (renew(bytes, step++));
}

/* A pointer is asked for, so it exists all the same, but transfers must not go through it. */
JOB(pages, a_pointer_does_not_make_transfers_stale, MOVING, .weft_only = true)
{
	uint8_t *bytes = map(NULL, true), *local = node_buffer(node, SIZE);
	struct window to = window_of(1, node_register(node, bytes, SIZE, REMOTE_ACCESS));
	void *pointer;
	size_t length;
	int result;

	TRY_POST(node, result,
		 node_extension(node)->region_pointer(node->ep, node->peers[1], to.key, &pointer,
						      &length));
	CHECK_EQ(result, node_stats(node).shm_links ? 0 : -FI_EOPNOTSUPP);
	warm_window(node, node->peers[1], to, SMALL);
	BARRIER(node);
	renew(bytes, 1);
	use_region(node, bytes, local, to, SMALL);
	use_region(node, bytes, local, to, SIZE);
}

JOB(pages, a_message_has_the_pages_of_its_time, MOVING)
{
	uint8_t *bytes = map(NULL, true);
	struct request request;
	int step = 0;

	do {
		if (job_rank == 0)
			FILL(bytes, SIZE, step);
		COMPLETE(node, &request,
			 (job_rank ? post_receive : post_tagged)(node, node->peer, bytes, SIZE, 1,
								 0, &request));
		CHECK_DATA(bytes, SIZE, step);
	} while (renew(bytes, step++));
}
