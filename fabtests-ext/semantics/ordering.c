/* Ordering bits, FI_FENCE and completion levels, across protocols that could overtake each other.
 */
#include "../harness/harness.h"

#define EVERYTHING (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC)
#define ROUNDS (6 + job_scaled(60))

JOB(ordering, sends_match_in_order, .paths = MESSAGE_PATHS, .node.selective = true,
    .node.counters = true)
{
	size_t count = job_scaled(10000);
	uint8_t *bytes = node_buffer(node, LARGE);
	uint64_t random = random_seed();
	struct request request;

	FILL(bytes, LARGE, 1);
	for (size_t index = 0; index < count; index++) {
		size_t size = random_below(&random, index % 64 ? index % 8 ? 64 : 20000 : LARGE);

		if (job_rank == 0) {
			POST(node, size < 64 ? fi_tinject(node->ep, bytes, size, node->peer, index)
					     : fi_tsend(node->ep, bytes, size, NULL, node->peer,
							index, NULL));
			continue;
		}
		if (index % 2000 == 0)
			job_sleep(0.01);
		COMPLETE(node, &request,
			 fi_trecvmsg(node->ep,
				     &(struct fi_msg_tagged){ &(struct iovec){ bytes, LARGE }, NULL,
							      1, FI_ADDR_UNSPEC, 0, ~0ULL, &request,
							      0 },
				     FI_COMPLETION));
		CHECK_EQ(request.completion.entry.tag, index);
		CHECK_EQ(request.completion.entry.len, size);
	}
	POLL_UNTIL(node, job_rank || fi_cntr_read(node->counters[COUNTER_SEND]) == count);
}

/* Rank 0 posts two operations that meet on the last 8 bytes of the first, with no wait between. */
struct pair {
	struct window window;
	uint8_t *region, *first, *second;
	struct request requests[2];
};

static struct pair open_pair(struct node *node)
{
	struct pair pair = { .region = node_buffer(node, LARGE),
			     .first = node_array(node, LARGE, 1),
			     .second = node_array(node, LARGE, 1) };

	pair.window = window_of(1, node_register(node, pair.region, LARGE, REMOTE_ACCESS));
	return pair;
}

static void start_access(struct node *node, struct pair *pair, int which, bool writes, size_t size,
			 uint64_t seed, uint64_t flags)
{
	uint8_t *bytes = which ? pair->second : pair->first;
	struct window to = window_at(pair->window, LARGE - size);

	pair->requests[which] = (struct request){ 0 };
	pattern_fill_at(bytes, size, seed, LARGE - size);
	POST(node, (writes ? post_write : post_read)(node, node->peer, bytes, size, to,
						     flags | (writes ? FI_DELIVERY_COMPLETE : 0),
						     &pair->requests[which]));
}

static void check_tail(const uint8_t *bytes, size_t size, uint64_t seed)
{
	pattern_check_at(bytes + size - SMALL, SMALL, seed, LARGE - SMALL);
}

static void access_after_access(struct node *node, bool first_writes, bool second_writes,
				uint64_t flags)
{
	static const size_t sizes[] = { SMALL, MEDIUM, LARGE };
	const struct fi_ep_attr *limits = node->info->ep_attr;
	struct pair pair = open_pair(node);

	if (!flags &&
	    (first_writes ? second_writes ? limits->max_order_waw_size : limits->max_order_raw_size
			  : limits->max_order_war_size) < LARGE)
		provider_lacks("ordering of large data");
	for (size_t round = 0; job_rank == 0 && round < ROUNDS + 9; round++) {
		size_t first = sizes[round % 3], second = sizes[round / 3 % 3];

		job_note("round %zu: %zu bytes, then %zu", round, first, second);
		start_access(node, &pair, 0, true, SMALL, 3 * round, 0);
		AWAIT(node, &pair.requests[0]);
		start_access(node, &pair, 0, first_writes, first, 3 * round + 1, 0);
		start_access(node, &pair, 1, second_writes, second, 3 * round + 2, flags);
		AWAIT(node, &pair.requests[0]);
		AWAIT(node, &pair.requests[1]);
		if (!first_writes)
			check_tail(pair.first, first, 3 * round);
		if (!second_writes)
			check_tail(pair.second, second, 3 * round + 1);
		start_access(node, &pair, 0, false, SMALL, 0, 0);
		AWAIT(node, &pair.requests[0]);
		check_tail(pair.first, SMALL, 3 * round + 1 + second_writes);
	}
}

#define ORDERED(bits) .node.caps = EVERYTHING, .node.order = (bits), .paths = ALL_PATHS
#define FENCED .node.caps = EVERYTHING | FI_FENCE, .paths = ALL_PATHS

JOB(ordering, write_after_write, ORDERED(FI_ORDER_WAW))
{
	access_after_access(node, true, true, 0);
}

JOB(ordering, read_after_write, ORDERED(FI_ORDER_RAW))
{
	access_after_access(node, true, false, 0);
}

JOB(ordering, write_after_read, ORDERED(FI_ORDER_WAR))
{
	access_after_access(node, false, true, 0);
}

JOB(ordering, among_rma, ORDERED(FI_ORDER_RMA_WAW | FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAR))
{
	access_after_access(node, true, true, 0);
	access_after_access(node, true, false, 0);
	access_after_access(node, false, true, 0);
}

JOB(ordering, fenced_rma, FENCED)
{
	access_after_access(node, true, true, FI_FENCE);
	access_after_access(node, true, false, FI_FENCE);
	access_after_access(node, false, true, FI_FENCE);
}

/* The target goes on changing a counter that rank 0 reads twice: it must never seem to go back. */
JOB(ordering, read_after_read, ORDERED(FI_ORDER_RAR))
{
	size_t size = 256 * KIB;
	uint64_t *words = memset(node_buffer(node, size), 0, size), small,
		 *last = &words[size / 8 - 1];
	struct window to = window_of(1, node_register(node, words, size, REMOTE_ACCESS));
	atomic_bool *finished = job_shared();

	for (size_t round = 0; job_rank == 0 && round < ROUNDS; round++) {
		struct request requests[2] = { 0 };

		POST(node, post_read(node, node->peer, words, size, to, 0, &requests[0]));
		POST(node, post_read(node, node->peer, &small, 8, window_at(to, size - 8), 0,
				     &requests[1]));
		AWAIT(node, &requests[0]);
		AWAIT(node, &requests[1]);
		CHECK(__builtin_popcountll(*last) <= __builtin_popcountll(small));
	}
	if (job_rank == 0)
		*finished = true;
	/* Bits are only ever set, so that even a torn copy is in order. */
	for (unsigned turn = 0; !*finished; turn++) {
		*(volatile uint64_t *)last |= 1ULL << (turn / 8 % 64);
		node_poll(node);
		job_sleep(20e-6);
	}
}

/* Once the second message has arrived, so must the data written before it. */
static void send_after_write(struct node *node, uint64_t flags)
{
	struct pair pair = open_pair(node);

	for (size_t round = 0; round < ROUNDS; round++)
		FOR_EACH_SIZE(size) {
			uint64_t seed = round + size;

			if (job_rank == 0) {
				start_access(node, &pair, 0, true, size, seed, 0);
				if (flags)
					POST(node, post_tagged(node, node->peer, NULL, 0, 1, flags,
							       NULL));
				POST(node, fi_tinject(node->ep, NULL, 0, node->peer, 2));
				AWAIT(node, &pair.requests[0]);
			} else {
				RECEIVE(node, node->peer, 0, 2);
				pattern_check_at(pair.region + LARGE - size, size, seed,
						 LARGE - size);
				if (flags)
					RECEIVE(node, node->peer, 0, 1);
			}
			BARRIER(node);
		}
}

JOB(ordering, send_after_write, ORDERED(FI_ORDER_SAW))
{
	send_after_write(node, 0);
}

JOB(ordering, a_fence_holds_back_later_operations_too, FENCED)
{
	send_after_write(node, FI_FENCE);
}

/* The target overwrites its region as soon as the message says that the read is over. */
JOB(ordering, send_after_read, ORDERED(FI_ORDER_SAR))
{
	struct pair pair = open_pair(node);

	FILL(pair.region, LARGE, 0);
	for (size_t round = 0; round < ROUNDS; round++) {
		BARRIER(node);
		if (job_rank == 0) {
			start_access(node, &pair, 0, false, LARGE, round + 1, 0);
			POST(node, fi_tinject(node->ep, NULL, 0, node->peer, 2));
			AWAIT(node, &pair.requests[0]);
			CHECK_DATA(pair.first, LARGE, round);
		} else {
			RECEIVE(node, node->peer, 0, 2);
			FILL(pair.region, LARGE, round + 1);
		}
	}
}

/*
 * The message lands in the very region that the next operation reads or writes. The bits order
 * headers, so only a message that travels with its header must have landed.
 */
JOB(ordering, rma_after_send, ORDERED(FI_ORDER_RAS | FI_ORDER_WAS))
{
	struct pair pair = open_pair(node);

	for (size_t round = 0; round < ROUNDS; round++)
		for (size_t size = SMALL; size <= 512; size *= 8) {
			bool writes = round % 2;
			uint64_t seed = round + size;

			pair.requests[0] = (struct request){ 0 };
			pattern_fill_at(pair.first, size, seed, LARGE - size);
			if (job_rank == 1)
				POST(node,
				     post_receive(node, node->peer, pair.region + LARGE - size,
						  size, 1, 0, &pair.requests[0]));
			BARRIER(node);
			if (job_rank == 0) {
				POST(node, post_tagged(node, node->peer, pair.first, size, 1, 0,
						       &pair.requests[0]));
				start_access(node, &pair, 1, writes, SMALL, seed + 1, 0);
				AWAIT(node, &pair.requests[1]);
			}
			AWAIT(node, &pair.requests[0]);
			BARRIER(node);
			check_tail(job_rank ? pair.region + LARGE - SMALL : pair.second, SMALL,
				   seed + writes);
		}
}

JOB(ordering, rma_after_send_does_not_wait_for_a_match, ORDERED(FI_ORDER_RAS | FI_ORDER_WAS))
{
	struct pair pair = open_pair(node);
	struct transfer *send = job_rank ? NULL : start_send(node, node->peer, LARGE, 1);

	if (send) {
		start_access(node, &pair, 0, true, SMALL, 1, 0);
		AWAIT(node, &pair.requests[0]);
	}
	BARRIER(node);
	if (send) {
		AWAIT(node, &send->request);
	} else {
		check_tail(pair.region, LARGE, 1);
		RECEIVE(node, node->peer, LARGE, 1);
	}
}

/* Ordered all the way from the first use to the fastest path: each swap sees the write before it.
 */
JOB(ordering, among_atomics,
    ORDERED(FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW))
{
	size_t count = 100 + job_scaled(2000);
	struct window to =
		window_of(1, node_register(node, node_buffer(node, 8), 8, REMOTE_ACCESS));
	struct request *requests = node_array(node, count, sizeof(*requests));
	uint64_t *seen = node_array(node, count, sizeof(*seen));

	for (uint64_t index = 0; job_rank == 0 && index < count; index++) {
		POST(node, fi_inject_atomic(node->ep, &index, 1, node->peer, to.address, to.key,
					    FI_UINT64, FI_ATOMIC_WRITE));
		POST(node, fi_fetch_atomic(node->ep, NULL, 1, NULL, &seen[index], NULL, node->peer,
					   to.address, to.key, FI_UINT64, FI_ATOMIC_READ,
					   &requests[index]));
		if (index % 8 == 0)
			job_relax(32), node_poll(node);
	}
	for (uint64_t index = 0; job_rank == 0 && index < count; index++) {
		AWAIT(node, &requests[index]);
		CHECK_EQ(seen[index], index);
	}
}

JOB(ordering, a_fence_holds_back_only_its_own_peer, .ranks = 3, .node.caps = EVERYTHING | FI_FENCE,
    .weft_only = true)
{
	if (job_rank == 0) {
		struct transfer *held[] = {
			start_send_with(node, node->peers[1], LARGE, 1, FI_MATCH_COMPLETE),
			start_send_with(node, node->peers[1], SMALL, 2, FI_FENCE)
		};

		EXCHANGE(node, node->peers[2]);
		BARRIER(node);
		AWAIT(node, &held[0]->request);
		AWAIT(node, &held[1]->request);
	} else if (job_rank == 1) {
		struct transfer *fenced = start_receive(node, FI_ADDR_UNSPEC, SMALL, 2);

		node_settle(node);
		BARRIER(node);
		CHECK(!fenced->request.done);
		RECEIVE(node, FI_ADDR_UNSPEC, LARGE, 1);
		FINISH(node, fenced);
	} else {
		EXCHANGE(node, node->peers[0]);
		BARRIER(node);
	}
}

JOB(levels, inject_complete_frees_the_buffer, .paths = MESSAGE_PATHS)
{
	FOR_EACH_SIZE(size) {
		if (job_rank == 0) {
			struct transfer *send =
				start_send_with(node, node->peer, size, 1, FI_INJECT_COMPLETE);

			AWAIT(node, &send->request);
			memset(send->bytes, 0, size);
		} else {
			job_sleep(0.01);
			RECEIVE(node, node->peer, size, 1);
		}
	}
}

JOB(levels, delivery_complete_means_in_the_posted_buffer, .paths = MESSAGE_PATHS)
{
	for (size_t round = 0; round < 4; round++)
		FOR_EACH_SIZE(size) {
			struct transfer *receive =
				job_rank ? start_receive(node, node->peer, size, 1) : NULL;

			QUIET_BARRIER();
			if (!receive)
				AWAIT(node, &start_send_with(node, node->peer, size, 1,
							     FI_DELIVERY_COMPLETE)
						     ->request);
			else
				job_sleep(0.01);
			BARRIER(node);
			if (receive) {
				CHECK_DATA(receive->bytes, size, 1);
				FINISH(node, receive);
			}
		}
}

/* MPICH sends everything at this level, and would deadlock if it waited for a match. */
JOB(levels, delivery_complete_needs_no_match)
{
	AWAIT(node, &start_send_with(node, node->peer, SMALL, 1, FI_DELIVERY_COMPLETE)->request);
	AWAIT(node, &start_send_with(node, node->peer, MEDIUM, 2, FI_DELIVERY_COMPLETE)->request);
	AWAIT(node, &start_send_with(node, node->peer, MEDIUM, 3, FI_TRANSMIT_COMPLETE)->request);
	BARRIER(node);
	RECEIVE(node, node->peer, MEDIUM, 3);
	RECEIVE(node, node->peer, MEDIUM, 2);
	RECEIVE(node, node->peer, SMALL, 1);
}

JOB(levels, match_complete_waits_for_a_receive, .paths = MESSAGE_PATHS, .weft_only = true)
{
	FOR_EACH_SIZE(size) {
		struct transfer *send =
			start_send_with(node, node->peer, size, 1, FI_MATCH_COMPLETE);

		EXCHANGE(node, node->peer);
		node_settle(node);
		CHECK(!send->request.done);
		BARRIER(node);
		RECEIVE(node, node->peer, size, 1);
		AWAIT(node, &send->request);
	}
}
