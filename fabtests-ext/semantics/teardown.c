/* Closing: sent data survives it, pending work is dropped, and no peer touches memory afterwards.
 */
#include "../harness/harness.h"

#include <unistd.h>

#define EVERYTHING (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV)
#define HUGE_SIZE (job_slowdown() > 1 ? 4 * MIB : 16 * MIB)

static void send_and_leave(struct node *node, bool abruptly, uint64_t level)
{
	size_t count = 3 + job_scaled(200);
	struct transfer **sends = node_array(node, count, sizeof(*sends));

	for (size_t index = 0; job_rank == 0 && index < count; index++)
		sends[index] =
			start_send_with(node, node->peer, index % 2 ? MEDIUM : SMALL, index, level);
	if (job_rank == 0) {
		for (size_t index = 0; index < count; index++)
			AWAIT(node, &sends[index]->request);
		if (abruptly)
			_exit(0);
		node_close(node);
		return;
	}
	job_sleep(0.05);
	POLL_UNTIL(node, job_ended(0));
	node_settle(node);
	for (size_t index = 0; index < count; index++)
		RECEIVE(node, node->peer, index % 2 ? MEDIUM : SMALL, index);
}

JOB(teardown, sent_data_survives_a_close, .node.caps = EVERYTHING)
{
	send_and_leave(node, false, 0);
}

JOB(teardown, sent_data_survives_an_exit, .node.caps = EVERYTHING)
{
	send_and_leave(node, true, 0);
}

JOB(teardown, transmitted_data_survives_an_exit, .node.caps = EVERYTHING)
{
	send_and_leave(node, true, FI_TRANSMIT_COMPLETE);
}

/* Nothing tells a sender when an injected message has left, so closing must see it out. */
JOB(teardown, injected_data_survives_a_close, .node.caps = EVERYTHING, .weft_only = true)
{
	size_t count = job_scaled(3000), got;
	struct request request;

	for (size_t index = 0; job_rank == 0 && index < count; index++)
		POST(node, fi_tinject(node->ep, &index, sizeof(index), node->peer, 1));
	if (job_rank == 0) {
		node_close(node);
		return;
	}
	job_sleep(0.05);
	for (size_t index = 0; index < count; index++) {
		COMPLETE(node, &request,
			 post_receive(node, node->peer, &got, sizeof(got), 1, 0, &request));
		CHECK_EQ(got, index);
	}
}

JOB(teardown, large_data_survives_an_exit, .paths = MESSAGE_PATHS)
{
	if (job_rank == 0) {
		struct transfer *send = start_send(node, node->peer, HUGE_SIZE, 1);

		AWAIT(node, &send->request);
		memset(send->bytes, 0, HUGE_SIZE);
		_exit(0);
	}
	RECEIVE(node, node->peer, HUGE_SIZE, 1);
}

JOB(teardown, pending_work_is_dropped_silently, .node.caps = EVERYTHING)
{
	struct transfer *pending[] = { start_receive(node, FI_ADDR_UNSPEC, SMALL, 1),
				       start_send(node, node->peer, LARGE, 2) };

	EXCHANGE(node, node->peer);
	BARRIER(node);
	QUIET_BARRIER();
	if (job_rank == 1)
		QUIETLY_UNTIL(job_ended(0));
	node_close_endpoint(node);
	node_settle(node);
	CHECK(!pending[0]->request.done && (job_rank == 1 || !pending[1]->request.done));
}

static void poll_briefly(struct node *node)
{
	uint64_t random = random_seed() + test_launch;

	for (size_t polls = random_below(&random, 2 << test_launch % 8); polls--; job_relax(32))
		node_poll(node);
}

/* Rank 1 closes its endpoint mid-transfer, and at once reuses the buffer. */
static void close_midway(struct node *node, bool closer_sends)
{
	bool sends = (job_rank == 1) == closer_sends;
	struct transfer *transfer;

	EXCHANGE(node, node->peer);
	transfer = (sends ? start_send : start_receive)(node, node->peer, HUGE_SIZE, 1);
	QUIET_BARRIER();
	if (job_rank == 1) {
		poll_briefly(node);
		node_close_endpoint(node);
		memset(transfer->bytes, BLANK, HUGE_SIZE);
		QUIET_BARRIER();
		CHECK_BLANK(transfer->bytes, HUGE_SIZE);
		return;
	}
	/* A receive whose message was never announced stays posted after an orderly close. */
	POLL_UNTIL(node, transfer->request.done || (!sends && node_extension(node)->peer_health(
								      node->ep, node->peer)));
	fi_cancel(&node->ep->fid, &transfer->request);
	POLL_UNTIL(node, transfer->request.done);
	if (!sends && !transfer->request.completion.entry.err)
		FINISH(node, transfer);
	BARRIER(node);
}

#define MIDWAY .node.caps = EVERYTHING, .launches = 8, .weft_only = true

JOB(teardown, no_peer_writes_a_buffer_after_a_close, MIDWAY, .paths = MESSAGE_PATHS)
{
	close_midway(node, false);
}

JOB(teardown, no_peer_reads_a_buffer_after_a_close, MIDWAY, .paths = MESSAGE_PATHS)
{
	close_midway(node, true);
}

/* Rank 0 reads or writes without pause until it is refused. A read that succeeds must be whole. */
static void close_region_in_use(struct node *node, bool writes, bool whole_endpoint)
{
	size_t size = test_launch % 2 ? 2 * MIB : SMALL;
	uint8_t *bytes = node_buffer(node, size);
	struct region *region = node_register(node, bytes, size, REMOTE_ACCESS);
	atomic_int *uses = job_shared();
	struct window to;

	FILL(bytes, size, 1);
	to = window_of(1, region);
	for (struct request request = { 0 }; job_rank == 0; request = (struct request){ 0 }) {
		POST(node, (writes ? post_write : post_read)(node, node->peer, bytes, size, to, 0,
							     &request));
		POLL_UNTIL(node, request.done);
		if (request.completion.entry.err)
			break;
		if (!writes)
			pattern_check_at(bytes + size - SMALL, SMALL, 1, size - SMALL);
		if (++*uses % 1024 == 0)
			job_relax(32);
	}
	if (job_rank == 1) {
		POLL_UNTIL(node, *uses > WARM_USES / 2);
		if (whole_endpoint)
			node_close_endpoint(node);
		else
			region_close(region);
		memset(bytes, BLANK, size);
	}
	BARRIER(node);
	if (job_rank == 1)
		CHECK_BLANK(bytes, size);
}

#define IN_USE .node.caps = EVERYTHING, .launches = 4, .paths = ALL_PATHS, .weft_only = true

JOB(teardown, no_peer_writes_a_closed_region, IN_USE)
{
	close_region_in_use(node, true, false);
}

JOB(teardown, no_peer_reads_a_closed_region, IN_USE)
{
	close_region_in_use(node, false, false);
}

JOB(teardown, no_peer_writes_through_a_closed_endpoint, IN_USE)
{
	close_region_in_use(node, true, true);
}
