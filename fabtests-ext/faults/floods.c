/* More traffic than a receiver, a ring or a completion queue can hold. */
#include "../harness/harness.h"

#define BOUNDED .node.counters = true, .node.selective = true, .weft_only = true
#define MARKER (1ULL << 63)
#define REQUEST 1
#define REPLY 2
#define BUFFER_SIZE (64 * KIB)

struct flood {
	size_t count, size;
	size_t bound; /* on the receiver's growth */
};

/* What a transport needs for its first link is no part of the bound. */
static size_t resident_once_linked(struct node *node)
{
	node_extension(node)->peer_health(node->ep, node->peer);
	node_settle(node);
	return usage_resident();
}

static ssize_t post_flood(struct node *node, uint8_t *bytes, size_t size, size_t index)
{
	if (size <= node->info->tx_attr->inject_size)
		return fi_tinject(node->ep, bytes + index % 256, size, node->peers[0], index);
	return fi_tsend(node->ep, bytes + index % 256, size, NULL, node->peers[0], index, NULL);
}

static void send_flood(struct node *node, struct flood flood)
{
	uint8_t *bytes = node_buffer(node, flood.size + 256);
	_Atomic size_t *posted = job_shared();

	FILL(bytes, flood.size + 256, 1);
	QUIET_BARRIER();
	for (size_t index = 0; index < flood.count; index++, ++*posted)
		POST(node, post_flood(node, bytes, flood.size, index));
	POST(node, fi_tinject(node->ep, NULL, 0, node->peers[0], MARKER));
	POLL_UNTIL(node, fi_cntr_read(node->counters[COUNTER_SEND]) == flood.count + 1);
}

static void drain_flood(struct node *node, struct flood flood)
{
	struct request requests[64];
	size_t batch = COUNT_OF(requests), total = flood.count * (job_size - 1);
	uint8_t *bytes = node_buffer(node, batch * flood.size);

	for (size_t index = 0; index < total + batch; index++) {
		struct request *request = &requests[index % batch];
		struct iovec vector = { bytes + index % batch * flood.size, flood.size };
		struct fi_msg_tagged message = { &vector, NULL,
						 1,       node->peers[1 + index % (job_size - 1)],
						 0,       ~MARKER,
						 request, 0 };

		if (index >= batch) {
			size_t serial = (index - batch) / (job_size - 1);

			AWAIT(node, request);
			CHECK_EQ(request->completion.entry.tag, serial);
			pattern_check_at(vector.iov_base, flood.size, 1, serial % 256);
		}
		*request = (struct request){ 0 };
		if (index < total)
			POST(node, fi_trecvmsg(node->ep, &message, FI_COMPLETION));
	}
}

/* Rank 0 polls but posts nothing until its senders have finished or stalled. */
static void withstand(struct node *node, struct flood flood)
{
	_Atomic size_t *posted = job_shared();
	size_t before = resident_once_linked(node), seen;

	if (job_rank) {
		send_flood(node, flood);
		return;
	}
	QUIET_BARRIER();
	do {
		seen = *posted;
		for (int turn = 0; turn < 5; turn++)
			node_settle(node);
	} while (!seen || seen != *posted);
	CHECK_THAT(SANITIZED || usage_resident() < before + flood.bound,
		   "%zu messages took %zu KiB", seen, (usage_resident() - before) / KIB);
	drain_flood(node, flood);
}

#define DIRECTED .node.caps = (FI_TAGGED | FI_DIRECTED_RECV)
#define SMALL_LIMIT .setting = "FI_WEFT_UNEXPECTED_LIMIT=1M"

JOB(floods, half_a_million_small_messages, BOUNDED, DIRECTED, .seconds = 60)
{
	withstand(node, (struct flood){ job_scaled(500000), SMALL, 68 * MIB });
}

JOB(floods, eager_messages_stay_within_the_default_bound, BOUNDED, DIRECTED, .seconds = 60)
{
	withstand(node, (struct flood){ job_scaled(40000), 8000, 72 * MIB });
}

JOB(floods, several_senders_share_one_bound, BOUNDED, DIRECTED, SMALL_LIMIT, .ranks = 4,
    .seconds = 60)
{
	withstand(node, (struct flood){ job_scaled(50000), 200, 5 * MIB });
}

/* Rank 0 wants the last message first, and waits for it with a receive or by peeking. */
static void reach_behind(struct node *node, struct flood flood, bool peeks)
{
	size_t before = resident_once_linked(node);
	struct request request = { 0 };

	if (job_rank) {
		send_flood(node, flood);
		return;
	}
	QUIET_BARRIER();
	for (unsigned idle = 0; peeks && (!request.done || request.completion.entry.err);
	     idle = job_relax(idle)) {
		request = (struct request){ 0 };
		POST(node, post_receive(node, FI_ADDR_UNSPEC, NULL, 0, MARKER,
					FI_PEEK | FI_COMPLETION, &request));
		POLL_UNTIL(node, request.done);
	}
	RECEIVE(node, FI_ADDR_UNSPEC, 0, MARKER);
	CHECK_THAT(SANITIZED || usage_resident() < before + flood.bound, "the flood took %zu KiB",
		   (usage_resident() - before) / KIB);
	drain_flood(node, flood);
}

JOB(floods, a_receive_reaches_behind_eager_messages, BOUNDED, DIRECTED, SMALL_LIMIT,
    .paths = MESSAGE_PATHS)
{
	reach_behind(node, (struct flood){ 500 + job_scaled(10000), 8000, 8 * MIB }, false);
}

JOB(floods, a_receive_reaches_behind_injected_messages, BOUNDED, DIRECTED, SMALL_LIMIT)
{
	reach_behind(node, (struct flood){ 10000 + job_scaled(40000), SMALL, 12 * MIB }, false);
}

JOB(floods, a_receive_reaches_behind_large_messages, BOUNDED, DIRECTED, SMALL_LIMIT)
{
	reach_behind(node, (struct flood){ job_scaled(6000), 40000, 8 * MIB }, false);
}

JOB(floods, a_peek_reaches_behind_eager_messages, BOUNDED, DIRECTED, SMALL_LIMIT)
{
	reach_behind(node, (struct flood){ 500 + job_scaled(6000), 8000, 8 * MIB }, true);
}

/* The sender waits for each send in turn, so only a bound that gives way lets the last through. */
JOB(floods, a_receive_reaches_behind_blocking_sends, BOUNDED, DIRECTED, SMALL_LIMIT)
{
	size_t count = 200;

	for (size_t index = 0; job_rank == 1 && index <= count; index++)
		SEND(node, node->peer, 8000, index < count ? index : MARKER);
	for (size_t index = 0; job_rank == 0 && index <= count; index++)
		RECEIVE(node, node->peer, 8000, index ? index - 1 : MARKER);
}

/* Rank 0 waits for rank 2, which waits until rank 1 has sent a little more than the bound. */
JOB(floods, a_wait_for_another_sender_holds_the_bound_without_deadlock, BOUNDED, DIRECTED,
    SMALL_LIMIT, .ranks = 3)
{
	size_t count = MIB * 17 / 16 / 8000;
	double start = job_clock();

	if (job_rank == 1) {
		for (size_t index = 0; index < count; index++)
			AWAIT(node, &start_send_with(node, node->peers[0], 8000, index,
						     FI_DELIVERY_COMPLETE)
					     ->request);
		CHECK_THAT(job_clock() - start > 1, "the bound gave way at once");
		SEND(node, node->peers[2], SMALL, MARKER);
	} else if (job_rank == 2) {
		RECEIVE(node, node->peers[1], SMALL, MARKER);
		SEND(node, node->peers[0], SMALL, MARKER);
	} else {
		RECEIVE(node, node->peers[2], SMALL, MARKER);
		for (size_t index = 0; index < count; index++)
			RECEIVE(node, node->peers[1], 8000, index);
	}
}

/* Each side fills the other to its bound, and neither posts a receive until it has sent all. */
JOB(floods, one_sided_work_passes_a_full_receiver, BOUNDED, SMALL_LIMIT, .node.caps = WORKOUT_CAPS)
{
	struct window to = window_of(
		!job_rank, node_register(node, node_buffer(node, LARGE), LARGE, REMOTE_ACCESS));
	uint8_t *bytes = node_buffer(node, 8000);
	size_t count = 1000;

	FILL(bytes, 8000, 1);
	for (size_t index = 0; index < count; index++)
		POST(node, fi_tsend(node->ep, bytes, 8000, NULL, node->peer, 1, NULL));
	warm_window(node, node->peer, to, LARGE);
	BARRIER(node);
	for (size_t index = 0; index < count; index++)
		RECEIVE(node, node->peer, 8000, 1);
	POLL_UNTIL(node, fi_cntr_read(node->counters[COUNTER_SEND]) == count);
}

static void post_buffer(struct node *node, struct request *buffers, uint8_t *bytes, size_t index)
{
	struct iovec vector = { bytes + index * BUFFER_SIZE, BUFFER_SIZE };
	struct fi_msg message = { &vector, NULL, 1, FI_ADDR_UNSPEC, &buffers[index], 0 };

	POST(node, fi_recvmsg(node->ep, &message, FI_MULTI_RECV));
}

/* Active messages: every request is answered, and nobody holds back. */
JOB(floods, requests_and_replies_both_ways, .node.caps = FI_MSG | FI_MULTI_RECV, SMALL_LIMIT)
{
	struct request buffers[2] = { { .repeats = true }, { .repeats = true } };
	size_t count = job_scaled(100000);
	uint8_t *bytes = node_buffer(node, 2 * BUFFER_SIZE);
	uint64_t sent[3] = { 0 }, received[3] = { 0 }, message[8];

	CALL(fi_setopt(&node->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &(size_t){ 64 },
		       sizeof(size_t)));
	for (int index = 0; index < 2; index++)
		post_buffer(node, buffers, bytes, index);
	for (unsigned idle = 0; received[REPLY] < count || sent[REPLY] < count;
	     idle = job_relax(idle)) {
		for (uint64_t kind = REPLY; kind >= REQUEST; kind--)
			while (sent[kind] < (kind == REPLY ? received[REQUEST] : count)) {
				message[0] = kind, message[1] = sent[kind];
				if (fi_inject(node->ep, message, kind == REPLY ? 16 : 64,
					      node->peer))
					break;
				sent[kind]++;
			}
		while (node_poll(node))
			idle = 0;
		while (node->events_taken < node->events_added) {
			struct fi_cq_err_entry entry = node_event(node).entry;

			CHECK_EQ(entry.err, 0);
			if (entry.len) {
				memcpy(message, entry.buf, 16);
				CHECK(message[0] <= REPLY && message[1] == received[message[0]]++);
			}
			if (entry.flags & FI_MULTI_RECV)
				post_buffer(node, buffers, bytes,
					    (struct request *)entry.op_context - buffers);
		}
	}
}

static void flood_both_ways(struct node *node, bool reads, size_t count, size_t size)
{
	uint8_t *source = node_buffer(node, size), *bytes = node_array(node, count, size);
	struct request *requests = node_array(node, 2 * count, sizeof(*requests));
	struct window to;

	FILL(source, size, job_rank);
	to = window_of(!job_rank, node_register(node, source, size, REMOTE_ACCESS));
	for (size_t index = 0; index < count; index++)
		POST(node, reads ? post_read(node, node->peer, bytes + index * size, size, to, 0,
					     &requests[index])
				 : post_tagged(node, node->peer, source, size, 1, 0,
					       &requests[count + index]));
	for (size_t index = 0; !reads && index < count; index++)
		POST(node, post_receive(node, node->peer, bytes + index * size, size, 1, 0,
					&requests[index]));
	for (size_t index = 0; index < count; index++) {
		AWAIT(node, &requests[index]);
		CHECK_DATA(bytes + index * size, size, !job_rank);
		if (!reads)
			AWAIT(node, &requests[count + index]);
	}
	BARRIER(node);
}

JOB(floods, reads_both_ways, .node.caps = FI_RMA, .paths = ALL_PATHS)
{
	flood_both_ways(node, true, job_scaled(20000), SMALL);
	flood_both_ways(node, true, job_scaled(6000), MEDIUM);
	flood_both_ways(node, true, job_scaled(100), LARGE);
}

JOB(floods, large_sends_both_ways, .node.caps = FI_TAGGED | FI_RMA, .paths = MESSAGE_PATHS)
{
	flood_both_ways(node, false, job_scaled(1000), 20000);
	flood_both_ways(node, false, job_scaled(100), LARGE);
}

/* Counters drive progress here, so that the queue goes unread for as long as posts succeed. */
JOB(floods, a_full_completion_queue_loses_nothing, .node.caps = FI_TAGGED | FI_RMA,
    .node.cq_size = 8, .node.counters = true)
{
	struct window to =
		window_of(!job_rank, node_register(node, node_buffer(node, 8), 8, REMOTE_ACCESS));
	size_t count = job_scaled(20000);
	struct request *requests = node_array(node, 2 * count, sizeof(*requests));
	uint64_t *got = node_array(node, count, sizeof(*got));

	for (uint64_t index = 0; index < count; index++) {
		/* Every hundredth receive is too short, and goes to the error queue. */
		POST(node, post_receive(node, node->peer, &got[index], index % 100 ? 8 : 4, 1, 0,
					&requests[index]));
		POST(node, post_tagged(node, node->peer, &index, 8, 1, FI_INJECT,
				       &requests[count + index]));
		POST(node, fi_inject_writedata(node->ep, &index, 8, index, node->peer, to.address,
					       to.key));
		for (unsigned idle = 0;
		     idle < 64 && fi_cntr_read(node->counters[COUNTER_WRITE]) + 100 < index;)
			idle = job_relax(idle);
	}
	for (size_t index = 0; index < count; index++) {
		AWAIT_ERROR(node, &requests[index], index % 100 ? 0 : FI_ETRUNC);
		AWAIT(node, &requests[count + index]);
		CHECK(index % 100 == 0 || got[index] == index);
	}
	memset(got, 0, count * sizeof(*got));
	for (size_t index = 0; index < count; index++) {
		uint64_t data = (HERE(), node_event(node).entry.data);

		CHECK(data < count && !got[data]++);
	}
}
