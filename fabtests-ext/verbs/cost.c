/* Prints what a provider costs on the rig's device, in measures that emulation does not distort. */
#include "rig.h"

#include <stdio.h>

#define CAPS (FI_TAGGED | FI_RMA | FI_ATOMIC)
#define REPEATS 256
#define PEERS 16
/* Enough for a lock to have settled on its thread. */
#define WARM_TURNS 1000

static size_t empty_reads;

static void reap(struct node *node)
{
	struct fi_cq_tagged_entry entry;
	ssize_t count;

	while ((count = fi_cq_read(node->cq, &entry, 1)) == -FI_EAGAIN)
		empty_reads++;
	CHECK(count == 1);
}

/* cost.sh has callgrind count each function whose name starts with "counted". */
static __attribute__((noinline)) void counted_send(struct node *from, struct node *to,
						   uint64_t value)
{
	uint64_t received = 0;

	CHECK(!fi_trecv(to->ep, &received, sizeof(received), NULL, FI_ADDR_UNSPEC, 1, 0, NULL));
	CHECK(!fi_tsend(from->ep, &value, sizeof(value), NULL, from->peer, 1, NULL));
	reap(to);
	reap(from);
	CHECK(received == value);
}

static __attribute__((noinline)) void counted_inject(struct node *from, struct node *to,
						     uint64_t value)
{
	uint64_t received = 0;

	CHECK(!fi_trecv(to->ep, &received, sizeof(received), NULL, FI_ADDR_UNSPEC, 1, 0, NULL));
	CHECK(!fi_tinject(from->ep, &value, sizeof(value), from->peer, 1));
	reap(to);
	CHECK(received == value);
}

/* One thread drives both ends, so that few reads of a queue find it empty. */
JOB(cost, instructions, .bare = true, .ranks = 1)
{
	struct node_options options = node->options;
	struct node other, *ends[] = { node, &other };
	struct address addresses[2];
	long rounds = job_setting("WEFT_COST_ROUNDS", 1000);
	const char *call = getenv("WEFT_COST_CALL");
	bool inject = call && !strcmp(call, "inject");

	rig_guest();
	for (int end = 0; end < 2; end++) {
		node_open(ends[end], &options);
		addresses[end] = address_of(&ends[end]->ep->fid);
	}
	for (int end = 0; end < 2; end++) {
		struct transfer *receive = start_receive(ends[!end], FI_ADDR_UNSPEC, 0, 0);

		ends[end]->peer = node_insert(ends[end], &addresses[!end]);
		POLL_UNTIL(ends[!end], !fi_tinject(ends[end]->ep, "", 0, ends[end]->peer, 0));
		POLL_UNTIL(ends[!end], (node_poll(ends[end]), receive->request.done));
	}
	for (int turn = 0; turn < WARM_TURNS; turn++)
		node_poll(ends[turn % 2]);
	for (long round = 0; round < rounds; round++)
		(inject ? counted_inject : counted_send)(ends[round % 2], ends[!(round % 2)],
							 round);
	printf("empty reads: %zu\n", empty_reads);
	fflush(stdout);
	node_close(&other);
}

enum operation {
	MESSAGE,
	WRITE,
	READ,
	FETCH_ADD,
};

static void operate(struct node *node, enum operation operation, uint8_t *bytes, size_t size,
		    struct window window)
{
	struct request request;

	if (job_rank) {
		if (operation == MESSAGE)
			COMPLETE(node, &request,
				 fi_trecv(node->ep, bytes, size, NULL, FI_ADDR_UNSPEC, 1, 0,
					  &request));
	} else if (operation == MESSAGE) {
		COMPLETE(node, &request,
			 fi_tsend(node->ep, bytes, size, NULL, node->peer, 1, &request));
	} else if (operation == FETCH_ADD) {
		COMPLETE(node, &request,
			 fi_fetch_atomic(node->ep, bytes, 1, NULL, bytes + size, NULL, node->peer,
					 window.address, window.key, FI_UINT64, FI_SUM, &request));
	} else {
		COMPLETE(node, &request,
			 (operation == WRITE ? post_write : post_read)(
				 node, node->peer, bytes, size, window, FI_COMPLETION, &request));
	}
}

static double count_packets(struct node *node, enum operation operation, uint8_t *bytes,
			    size_t size, struct window window)
{
	int repeats = size > 64 * KIB ? REPEATS / 16 : REPEATS;
	long before, repeated;

	for (int i = 0; i < (size > 64 * KIB ? 4 : WARM_USES); i++)
		operate(node, operation, bytes, size, window);
	BARRIER(node);
	before = device_counter("sent_pkts");
	repeated = device_counter("completer_retry_err");
	BARRIER(node);
	for (int i = 0; i < repeats; i++)
		operate(node, operation, bytes, size, window);
	BARRIER(node);
	repeated = device_counter("completer_retry_err") - repeated;
	if (repeated && !job_rank)
		printf("the next figure includes %ld retransmissions\n", repeated);
	return (double)(device_counter("sent_pkts") - before) / repeats;
}

/* Both directions, acknowledgements included. */
JOB(cost, packets, .bare = true, .seconds = 600, .node.caps = CAPS)
{
	static const char *const names[] = { "send", "write", "read", "fetch-add" };
	static const size_t sizes[] = { 8, 4 * KIB, 16 * KIB, 32 * KIB, 64 * KIB, MIB };
	struct window window;
	uint8_t *bytes;

	rig_open(node);
	bytes = node_buffer(node, MIB);
	window = window_of(!job_rank,
			   node_register(node, node_buffer(node, MIB), MIB, REMOTE_ACCESS));
	for (enum operation operation = MESSAGE; operation <= FETCH_ADD; operation++) {
		for (size_t i = 0; i < (operation == FETCH_ADD ? 1 : COUNT_OF(sizes)); i++) {
			double packets = count_packets(node, operation, bytes, sizes[i], window);

			if (!job_rank)
				printf("packets, %s of %zu: %.2f\n", names[operation], sizes[i],
				       packets);
			fflush(stdout);
		}
	}
}

/* The kernel's running count leaves out what a driver has mapped since the last page faults. */
static size_t resident(void)
{
	return usage_bytes("/proc/self/smaps_rollup", "Rss:");
}

/* What rank 0 grows by from its first peer to its last. */
JOB(cost, memory, .bare = true, .ranks = PEERS + 2, .seconds = 600)
{
	size_t before = 0;

	rig_open(node);
	if (job_rank) {
		/* Only the rank whose turn it is polls. */
		QUIETLY_UNTIL(*(_Atomic int *)job_shared() == job_rank);
		RECEIVE(node, FI_ADDR_UNSPEC, SMALL, 1);
		SEND(node, node->peers[0], SMALL, 2);
	}
	for (int rank = 1; !job_rank && rank < job_size; rank++) {
		*(_Atomic int *)job_shared() = rank;
		SEND(node, node->peers[rank], SMALL, 1);
		RECEIVE(node, FI_ADDR_UNSPEC, SMALL, 2);
		if (rank == 1)
			before = resident();
	}
	if (!job_rank)
		printf("KiB resident with one peer: %zu\nKiB for each further peer: %zu\n",
		       before / KIB, (resident() - before) / PEERS / KIB);
	fflush(stdout);
	QUIET_BARRIER();
}
