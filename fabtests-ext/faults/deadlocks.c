/* Jobs that would finish with unlimited memory, and what becomes of those that need too much. */
#include "../harness/harness.h"

#define COUNTED .node.counters = true, .node.selective = true, .weft_only = true
#define EVERYTHING .node.caps = WORKOUT_CAPS
#define SMALL_LIMIT .setting = "FI_WEFT_UNEXPECTED_LIMIT=1M"
#define LOW_CEILING .setting = "FI_WEFT_MEMORY_CEILING=1M"
#define SETTING "FI_WEFT_MEMORY_CEILING"

/* Message `index` is the pattern from byte `index % 256` on. */
static uint8_t *make_source(struct node *node, size_t size)
{
	uint8_t *bytes = node_buffer(node, size + 256);

	FILL(bytes, size + 256, 1);
	return bytes;
}

static void send_all(struct node *node, size_t count, size_t size)
{
	uint8_t *bytes = make_source(node, size);

	for (size_t index = 0; index < count; index++)
		POST(node, size <= SMALL ? fi_tinject(node->ep, bytes + index % 256, size,
						      node->peer, index)
					 : fi_tsend(node->ep, bytes + index % 256, size, NULL,
						    node->peer, index, NULL));
}

static void receive_all(struct node *node, size_t count, size_t size, bool backwards)
{
	uint8_t *bytes = node_buffer(node, size);
	struct request request;

	for (size_t turn = 0; turn < count; turn++) {
		size_t index = backwards ? count - 1 - turn : turn;

		COMPLETE(node, &request,
			 fi_trecvmsg(node->ep,
				     &(struct fi_msg_tagged){ &(struct iovec){ bytes, size }, NULL,
							      1, FI_ADDR_UNSPEC, index,
							      backwards ? 0 : ~0ULL, &request, 0 },
				     FI_COMPLETION));
		CHECK_EQ(request.completion.entry.tag, index);
		pattern_check_at(bytes, size, 1, index % 256);
	}
	POLL_UNTIL(node, fi_cntr_read(node->counters[COUNTER_SEND]) == count);
}

JOB(deadlocks, all_sends_before_any_receive, COUNTED)
{
	send_all(node, job_scaled(25000), 4000);
	receive_all(node, job_scaled(25000), 4000, false);
}

/* Each rank sends in turn, while the other makes no call at all. */
JOB(deadlocks, sends_wait_at_their_sender, COUNTED, SMALL_LIMIT)
{
	for (int turn = 0; turn < 2; turn++) {
		if (job_rank == turn)
			send_all(node, 300 + job_scaled(20000), 4000);
		QUIET_BARRIER();
	}
	CHECK(node_stats(node).unexpected_bytes < 6 * MIB);
	receive_all(node, 300 + job_scaled(20000), 4000, false);
}

JOB(deadlocks, all_sends_first_and_receives_backwards, COUNTED, SMALL_LIMIT)
{
	send_all(node, 300 + job_scaled(8000), 4000);
	receive_all(node, 300 + job_scaled(8000), 4000, true);
}

JOB(deadlocks, all_injects_before_any_receive, COUNTED, SMALL_LIMIT)
{
	send_all(node, 10000 + job_scaled(20000), SMALL);
	receive_all(node, 10000 + job_scaled(20000), SMALL, false);
}

/* The receiver posts nothing, and waits asleep for a word that comes by another way. */
JOB(deadlocks, blocking_sends_to_a_receiver_that_waits_for_a_write, COUNTED, SMALL_LIMIT,
    .node.caps = FI_TAGGED | FI_RMA | FI_RMA_EVENT, .node.wait = FI_WAIT_UNSPEC)
{
	struct window to =
		window_of(1, node_register(node, node_buffer(node, 8), 8, REMOTE_ACCESS));
	size_t count = 180;

	for (size_t index = 0; job_rank == 0 && index < count; index++)
		AWAIT(node, &start_send_with(node, node->peer, 8000, index,
					     FI_COMPLETION | FI_DELIVERY_COMPLETE)
				     ->request);
	if (job_rank == 0) {
		POST(node, fi_inject_write(node->ep, "", 1, node->peer, to.address, to.key));
		return;
	}
	CALL(fi_cntr_wait(node->counters[COUNTER_REMOTE_WRITE], 1, -1));
	for (size_t index = 0; index < count; index++)
		RECEIVE(node, node->peer, 8000, index);
}

/* Both poll a counter alone, so that their queues fill with each other's data. */
JOB(deadlocks, all_writes_with_data_before_any_is_read, COUNTED, EVERYTHING, SMALL_LIMIT)
{
	struct window to =
		window_of(!job_rank, node_register(node, node_buffer(node, 8), 8, REMOTE_ACCESS));
	size_t count = job_scaled(82000);
	ssize_t result;

	for (size_t index = 0; index < count; index++) {
		QUIETLY_UNTIL((result = fi_inject_writedata(node->ep, &index, 8, index, node->peer,
							    to.address, to.key)) != -FI_EAGAIN);
		CALL(result);
	}
	QUIETLY_UNTIL(fi_cntr_read(node->counters[COUNTER_WRITE]) == count);
	for (size_t index = 0; index < count; index++) {
		CHECK_EQ(node_event(node).entry.data, index);
	}
}

/* Rank 1 fills rank 0 and is held back, and yet both it and rank 2 get their other work through. */
JOB(deadlocks, a_flood_holds_up_nothing_else, COUNTED, EVERYTHING, SMALL_LIMIT, .ranks = 3)
{
	struct window to =
		window_of(0, node_register(node, node_buffer(node, LARGE), LARGE, REMOTE_ACCESS));
	size_t count = 300 + job_scaled(8000);
	struct request request;

	node->peer = node->peers[0];
	if (job_rank == 1) {
		send_all(node, count, 4000);
		COMPLETE(node, &request,
			 post_write(node, node->peer, node_buffer(node, LARGE), LARGE, to,
				    FI_COMPLETION | FI_REMOTE_CQ_DATA, &request));
	}
	QUIET_BARRIER();
	for (int index = 0; job_rank == 2 && index < 3; index++)
		AWAIT(node, &start_send_with(node, node->peer, 1000, 1,
					     FI_COMPLETION | FI_DELIVERY_COMPLETE)
				     ->request);
	QUIET_BARRIER();
	if (job_rank == 0)
		CHECK_EQ(node_event(node).entry.data, POSTED_DATA);
	QUIET_BARRIER();
	node_close_endpoint(node);
}

JOB(deadlocks, a_receiver_at_its_ceiling_fails_the_link, COUNTED, EVERYTHING, LOW_CEILING)
{
	struct transfer *last;

	if (job_rank == 0) {
		last = start_receive(node, node->peer, SMALL, 2);
		POLL_UNTIL(node, last->request.done);
	} else {
		do {
			last = start_send_with(node, node->peer, 8000, 1,
					       FI_COMPLETION | FI_DELIVERY_COMPLETE);
			POLL_UNTIL(node, last->request.done);
		} while (!last->request.completion.entry.err);
	}
	CHECK_EQ(last->request.completion.entry.err, FI_ENOBUFS);
	CHECK(strstr(last->request.completion.text, SETTING));
	if (job_rank == 0) {
		CHECK(node_stats(node).unexpected_bytes < 2 * MIB);
		RECEIVE(node, node->peer, 8000, 1);
	}
}

JOB(deadlocks, a_sender_at_its_ceiling_fails_its_sends, COUNTED, LOW_CEILING)
{
	uint8_t *bytes = node_buffer(node, LARGE);
	struct completion failure;

	while (job_rank == 0 && !node->events_added) {
		POST(node, fi_tsend(node->ep, bytes, LARGE, NULL, node->peer, 1, NULL));
		node_poll(node);
	}
	if (job_rank == 0) {
		failure = node_event(node);
		CHECK_EQ(failure.entry.err, FI_ENOBUFS);
		CHECK(strstr(failure.text, SETTING));
	}
	QUIET_BARRIER();
	node_close_endpoint(node);
}
