/* Many ranks, many peers, many launches, and transfers past 2 GiB. */
#include "../harness/harness.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define DIRECTED .node.caps = (FI_TAGGED | FI_DIRECTED_RECV)
#define CLIENTS 8
#define PEERS 2000

/* Sends `size` bytes to every rank and receives from each, a few at a time. */
static void all_to_all(struct node *node, size_t size)
{
	struct request requests[16][2];
	size_t batch = COUNT_OF(requests);
	uint8_t *bytes = node_array(node, 1 + batch, size);

	FILL(bytes, size, job_rank);
	for (size_t step = 0; step < job_size + batch; step++) {
		struct request *pair = requests[step % batch];
		uint8_t *incoming = bytes + (1 + step % batch) * size;

		if (step >= batch) {
			AWAIT(node, &pair[0]);
			AWAIT(node, &pair[1]);
			CHECK_DATA(incoming, size,
				   (job_rank + job_size - (step - batch)) % job_size);
		}
		memset(pair, 0, sizeof(requests[0]));
		if (step >= (size_t)job_size)
			continue;
		POST(node, post_tagged(node, node->peers[(job_rank + step) % job_size], bytes, size,
				       1, 0, &pair[0]));
		POST(node, post_receive(node, node->peers[(job_rank + job_size - step) % job_size],
					incoming, size, 1, 0, &pair[1]));
	}
}

JOB(scale, three_hundred_ranks_in_eight_mebibytes_each, DIRECTED, .ranks = SANITIZED ? 40 : 300,
    .seconds = 200, .weft_only = true, .bare = true, .preload = true)
{
	size_t used;

	/* So many ranks would starve any test beside this one. The provider's thread inherits it.
	 */
	setpriority(PRIO_PROCESS, 0, 19);
	node_start(node);
	all_to_all(node, SMALL);
	all_to_all(node, MEDIUM);
	all_to_all(node, 20000);
	BARRIER(node);
	used = usage_bytes("/proc/self/smaps_rollup", "Pss:");
	CHECK_THAT(SANITIZED || used <= 8 * MIB, "this rank uses %zu KiB", used / KIB);
}

/* The best processor time for a batch of round trips, both ends being in this thread. */
static double best_volley(struct node *pair, double best)
{
	double start = seconds_on(CLOCK_THREAD_CPUTIME_ID), taken;
	struct fi_cq_tagged_entry entry;
	uint64_t word = 0;

	for (int turn = 0; turn < 4000; turn++) {
		struct node *from = &pair[turn % 2], *to = &pair[!(turn % 2)];

		CALL(fi_trecv(to->ep, &word, 8, NULL, FI_ADDR_UNSPEC, 2, 0, NULL));
		POST(from, fi_tinject(from->ep, &word, 8, from->peer, 2));
		while (fi_cq_read(to->cq, &entry, 1) != 1)
			fi_cq_read(from->cq, NULL, 0);
	}
	taken = seconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
	return taken < best ? taken : best;
}

/* The least of many alternating samples is steady even on a loaded machine. */
static void check_idle_peers_cost_little(struct node *server)
{
	struct node *nodes = node_array(server, 4, sizeof(*nodes));
	double crowded = 1e9, alone = 1e9;

	nodes[0] = *server;
	for (int index = 1; index < 4; index++)
		node_open(&nodes[index], &server->options);
	for (int index = 0; index < 4; index++) {
		struct address other = address_of(&nodes[index ^ 1].ep->fid);

		nodes[index].peer = node_insert(&nodes[index], &other);
	}
	for (int sample = 0; sample < 100 || (sample < 3000 && crowded > 1.1 * alone); sample++) {
		crowded = best_volley(&nodes[0], crowded);
		alone = best_volley(&nodes[2], alone);
	}
	CHECK_THAT(SANITIZED || crowded <= 1.1 * alone, "idle peers add %.0f%%",
		   100 * (crowded / alone - 1));
	for (int index = 1; index < 4; index++)
		node_close(&nodes[index]);
}

static void serve_peers(struct node *node, const struct address *addresses)
{
	fi_addr_t *peers = node_array(node, PEERS, sizeof(*peers));

	for (int index = 0; index < PEERS; index++)
		peers[index] = node_insert(node, &addresses[index]);
	for (int round = 0; round < 2; round++) {
		for (int index = 0; index < PEERS; index++)
			RECEIVE(node, peers[index], SMALL, index);
		if (round == 0)
			check_idle_peers_cost_little(node);
		for (int index = 0; index < PEERS; index++)
			SEND(node, peers[index], SMALL, index);
	}
}

JOB(scale, two_thousand_peers_on_a_thousand_descriptors, DIRECTED, .ranks = 1 + CLIENTS,
    .bare = true, .preload = true, .seconds = 100, .weft_only = true)
{
	const int share = PEERS / CLIENTS, first = (job_rank - 1) * share;
	struct address *addresses = job_shared();
	struct fid_ep **endpoints, *own;

	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1024, 1024 }));
	node_start(node);
	own = node->ep;
	endpoints = node_array(node, share, sizeof(*endpoints));
	for (int index = 0; job_rank && index < share; index++) {
		endpoints[index] = node_open_endpoint(node);
		addresses[first + index] = address_of(&endpoints[index]->fid);
	}
	QUIET_BARRIER();
	if (job_rank == 0)
		serve_peers(node, addresses);
	for (int step = 0; job_rank && step < 4 * share; step++) {
		node->ep = endpoints[step % share];
		if (step / share % 2)
			RECEIVE(node, node->peers[0], SMALL, first + step % share);
		else
			SEND(node, node->peers[0], SMALL, first + step % share);
	}
	node->ep = own;
	BARRIER(node);
	for (int index = 0; job_rank && index < share; index++)
		CALL(fi_close(&endpoints[index]->fid));
}

static void hesitate(uint64_t *random)
{
	if (random_below(random, 2))
		job_sleep((double)random_below(random, 1 << random_below(random, 13)) * 1e-6);
}

/* No barrier: a rank may send to one that is not yet enabled, and may close while others work. */
JOB(scale, launches_never_hang, DIRECTED, .ranks = 16, .launches = 50, .bare = true,
    .preload = true, .weft_only = true)
{
	uint64_t random = (random_seed() * 1000 + test_launch) * 100 + job_rank;
	struct transfer *transfers[16][2];
	struct card {
		struct address address;
		atomic_bool ready;
	} *cards = job_shared();

	node_open_domain(node, &node->options);
	CALL(fi_endpoint(node->domain, node->info, &node->ep, NULL));
	CALL(fi_ep_bind(node->ep, &node->av->fid, 0));
	CALL(fi_ep_bind(node->ep, &node->cq->fid, FI_TRANSMIT | FI_RECV));
	cards[job_rank].address = address_of(&node->ep->fid);
	cards[job_rank].ready = true;
	hesitate(&random);
	CALL(fi_enable(node->ep));
	for (int step = 0, stride = 1 + 2 * (int)random_below(&random, 8); step < job_size;
	     step++) {
		int rank = (job_rank + step * stride) % job_size;

		QUIETLY_UNTIL(cards[rank].ready);
		node->peers[rank] = node_insert(node, &cards[rank].address);
		if (step < 3)
			hesitate(&random);
		transfers[rank][0] =
			start_send(node, node->peers[rank], rank % 4 ? SMALL : 20000, job_rank);
		transfers[rank][1] =
			start_receive(node, node->peers[rank], job_rank % 4 ? SMALL : 20000, rank);
	}
	for (int rank = 0; rank < job_size; rank++) {
		AWAIT(node, &transfers[rank][0]->request);
		FINISH(node, transfers[rank][1]);
	}
	node_close(node);
}

#define TILE (64 * MIB)
#define HUGE_SIZE (2048 * MIB + 5 * MIB + 3)

/*
 * The first 2 GiB are one tile of memory mapped again and again, which spares the machine.
 * The rest is memory of its own, so that an offset cut to 31 or 32 bits shows.
 */
static uint8_t *map_huge(void)
{
	uint8_t *bytes = mmap(NULL, HUGE_SIZE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int tile = memfd_create("tile", 0);

	CHECK(bytes != MAP_FAILED && tile >= 0 && !ftruncate(tile, TILE));
	for (size_t at = 0; at < 2048 * MIB; at += TILE)
		CHECK(mmap(bytes + at, TILE, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_FIXED | MAP_POPULATE, tile, 0) == bytes + at);
	close(tile);
	return bytes;
}

JOB(scale, past_two_gibibytes, .node.caps = FI_TAGGED | FI_RMA, .paths = MESSAGE_PATHS,
    .seconds = 100)
{
	uint8_t *bytes = map_huge(), *tail = bytes + 2048 * MIB;
	struct request request = { 0 };
	struct window to;

	if (node->info->ep_attr->max_msg_size < HUGE_SIZE)
		provider_lacks("messages past 2 GiB");
	to = window_of(1, node_register(node, bytes, HUGE_SIZE, REMOTE_ACCESS));
	for (int step = 0; step < 3; step++) {
		bool is_source = job_rank == (step == 2);

		job_note("step %d", step);
		if (is_source) {
			FILL(bytes, TILE, step);
			FILL(tail, bytes + HUGE_SIZE - tail, 10 + step);
		}
		BARRIER(node);
		if (step == 0)
			COMPLETE(node, &request,
				 (job_rank ? post_receive : post_tagged)(
					 node, node->peer, bytes, HUGE_SIZE, 1, 0, &request));
		else if (job_rank == 0)
			COMPLETE(node, &request,
				 (is_source ? post_write : post_read)(
					 node, node->peer, bytes, HUGE_SIZE, to,
					 is_source ? FI_DELIVERY_COMPLETE : 0, &request));
		BARRIER(node);
		CHECK(job_rank == 0 || request.completion.entry.len == HUGE_SIZE);
		CHECK_DATA(bytes, TILE, step);
		CHECK_DATA(tail, bytes + HUGE_SIZE - tail, 10 + step);
	}
}
