/* What a rank sends and polls does not grow with the number of its peers. */
#include "../harness/harness.h"

#include <stdio.h>
#include <sys/mman.h>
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
