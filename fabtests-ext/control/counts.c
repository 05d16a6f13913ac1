/* The way that traffic takes, and that what a rank sends and polls does not grow with its peers. */
#include "../harness/harness.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define COUNTED .node.caps = (FI_TAGGED | FI_DIRECTED_RECV), .weft_only = true, .seconds = 100
#define VOLLEYS 200
#define POLLS_A_VOLLEY 500
/* What one conversation and the harness may use. Each idle peer that was polled would add one. */
#define MOST_TOUCHED 8

/* Returns how many shared mappings have been touched since the last call. Their data stays. */
static size_t count_touched_mappings(void)
{
	FILE *maps = fopen("/proc/self/smaps", "r");
	char line[512], *start = NULL, *end = NULL;
	size_t touched = 0;

	CHECK(maps);
	while (fgets(line, sizeof(line), maps)) {
		if (strstr(line, " rw-s "))
			CHECK(sscanf(line, "%p-%p", (void **)&start, (void **)&end) == 2);
		if (!start || strncmp(line, "Rss:", 4) != 0)
			continue;
		touched += strtoul(line + 4, NULL, 10) > 0;
		CHECK(!madvise(start, end - start, MADV_DONTNEED));
		start = NULL;
	}
	fclose(maps);
	return touched;
}

static void volley(struct node *node, int rank)
{
	if (job_rank == 0)
		SEND(node, node->peers[rank], SMALL, rank);
	RECEIVE(node, node->peers[job_rank ? 0 : rank], SMALL, rank);
	if (job_rank != 0)
		SEND(node, node->peers[0], SMALL, rank);
}

/* Returns the packets that this rank has sent for it. */
static uint64_t converse(struct node *node)
{
	uint64_t packets = node_stats(node).packets_sent;

	for (int turn = 0; turn < VOLLEYS; turn++) {
		for (int poll = 0; job_rank == 0 && poll < POLLS_A_VOLLEY; poll++)
			node_poll(node);
		volley(node, 1);
	}
	return node_stats(node).packets_sent - packets;
}

/* Rank 0 hears from every rank, and then talks to rank 1 until it has forgotten the others. */
static void count(struct node *node)
{
	atomic_bool *forgotten = job_shared();

	for (int rank = 1; rank < job_size; rank++)
		if (job_rank == 0 || job_rank == rank)
			volley(node, rank);
	if (job_rank == 0)
		CHECK(count_touched_mappings() >= (size_t)job_size);
	while (job_rank < 2 && !*forgotten) {
		uint64_t packets = converse(node);

		CHECK(packets >= VOLLEYS && packets <= VOLLEYS + VOLLEYS / 20);
		if (job_rank == 0)
			*forgotten = count_touched_mappings() <= MOST_TOUCHED;
		volley(node, 1);
	}
	QUIET_BARRIER();
}

JOB(counts, two_ranks, COUNTED, .ranks = 2)
{
	count(node);
}

JOB(counts, sixteen_ranks, COUNTED, .ranks = 16)
{
	count(node);
}

JOB(counts, a_hundred_and_twenty_eight_ranks, COUNTED, .ranks = SANITIZED ? 32 : 128)
{
	count(node);
}

static bool may_attach(int rank)
{
	static char byte;
	struct iovec vector = { &byte, 1 };

	return process_vm_readv(job_pid(rank), &vector, 1, &vector, 1, 0) == 1;
}

/* Every way gives the right result, so only the counts show that the fastest was taken. */
JOB(counts, a_write_takes_the_fastest_open_way, .node.caps = FI_RMA, .weft_only = true,
    .paths = PATH_HEAP | PATH_MEMFD)
{
	uint8_t *bytes = node_buffer(node, LARGE);
	struct window to = window_of(1, node_register(node, bytes, LARGE, REMOTE_ACCESS));
	struct fi_weft_stats before, after;
	struct request request;

	if (job_rank == 1)
		return;
	warm_window(node, node->peer, to, LARGE);
	node_settle(node);
	before = node_stats(node);
	COMPLETE(node, &request, post_write(node, node->peer, bytes, LARGE, to, 0, &request));
	after = node_stats(node);
	if (memory_is_shareable)
		CHECK_EQ(after.mapped_bytes - before.mapped_bytes, LARGE);
	else if (may_attach(1))
		CHECK_EQ(after.copied_bytes - before.copied_bytes, LARGE);
	else
		CHECK_EQ(after.streamed_bytes - before.streamed_bytes, LARGE);
}
