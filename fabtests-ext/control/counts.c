/* The way that traffic takes, and that what a rank sends and polls does not grow with its peers. */
#include "../harness/harness.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define COUNTED                                                                                    \
	.node.caps = (FI_TAGGED | FI_DIRECTED_RECV), .weft_only = true,                            \
	.setting = "FI_WEFT_STATS=1", .seconds = 100
#define VOLLEYS 200
#define IDLE_POLLS 100000

static size_t polled_rings_at_close(struct node *node)
{
	int kept = dup(STDERR_FILENO), capture = memfd_create("stats", 0);
	char line[512] = "";
	const char *field;

	CHECK(kept >= 0 && capture >= 0 && dup2(capture, STDERR_FILENO) >= 0);
	node_close_endpoint(node);
	CHECK(dup2(kept, STDERR_FILENO) >= 0 && pread(capture, line, sizeof(line) - 1, 0) > 0);
	close(capture);
	close(kept);
	field = strstr(line, " polled_rings=");
	CHECK_THAT(field, "the statistics are \"%s\"", line);
	return strtoul(strchr(field, '=') + 1, NULL, 10);
}

static void volley(struct node *node, int rank)
{
	if (job_rank == 0)
		SEND(node, node->peers[rank], SMALL, rank);
	RECEIVE(node, node->peers[job_rank ? 0 : rank], SMALL, rank);
	if (job_rank != 0)
		SEND(node, node->peers[0], SMALL, rank);
}

/* Rank 0 hears from every rank, and then talks to rank 1 alone. */
static void count(struct node *node)
{
	uint64_t packets;
	size_t rings;

	for (int rank = 1; rank < job_size; rank++)
		if (job_rank == 0 || job_rank == rank)
			volley(node, rank);
	packets = node_stats(node).packets_sent;
	for (int turn = 0; job_rank < 2 && turn < VOLLEYS; turn++) {
		for (int poll = 0; job_rank == 0 && poll < IDLE_POLLS / VOLLEYS; poll++)
			node_poll(node);
		volley(node, 1);
	}
	packets = node_stats(node).packets_sent - packets;
	rings = job_rank == 0 ? polled_rings_at_close(node) : 0;
	QUIET_BARRIER();
	if (job_rank != 0) {
		polled_rings_at_close(node);
		return;
	}
	printf("%d ranks: %llu packets for %d messages, polled rings: %zu\n", job_size,
	       (unsigned long long)packets, VOLLEYS, rings);
	CHECK(packets >= VOLLEYS && packets <= VOLLEYS + VOLLEYS / 20);
	CHECK_EQ(rings, 1);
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
