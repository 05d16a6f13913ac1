/* RMA behind a large send, and on one's own endpoint. */
#include "../harness/harness.h"

#define AFTER_SEND .node.caps = FI_TAGGED | FI_RMA, .node.order = FI_ORDER_RAS | FI_ORDER_WAS
#define ROUNDS (4 + job_scaled(20))

/* The message goes into the region, and the access meets it on its last bytes. */
static void follow_send(struct node *node, bool writes)
{
	uint8_t *bytes = node_buffer(node, LARGE), word[SMALL];
	struct window to = window_of(1, node_register(node, bytes, LARGE, REMOTE_ACCESS));
	size_t tail = LARGE - SMALL;

	for (uint64_t round = 0; round < ROUNDS; round++) {
		struct request message = { 0 }, access;

		if (job_rank == 1)
			POST(node, post_receive(node, node->peer, bytes, LARGE, 1, 0, &message));
		BARRIER(node);
		if (job_rank == 0) {
			FILL(bytes, LARGE, round);
			FILL(word, SMALL, ROUNDS + round);
			POST(node, post_tagged(node, node->peer, bytes, LARGE, 1, 0, &message));
			COMPLETE(node, &access,
				 (writes ? post_write : post_read)(node, node->peer, word, SMALL,
								   window_at(to, tail), 0,
								   &access));
		}
		AWAIT(node, &message);
		BARRIER(node);
		if (writes && job_rank == 1)
			CHECK_DATA(bytes + tail, SMALL, ROUNDS + round);
		if (!writes && job_rank == 0)
			pattern_check_at(word, SMALL, round, tail);
	}
}

JOB(overtaking, a_write_follows_a_large_send_into_a_posted_buffer, AFTER_SEND, .paths = ALL_PATHS)
{
	follow_send(node, true);
}

JOB(overtaking, a_read_follows_a_large_send_into_a_posted_buffer, AFTER_SEND, .paths = ALL_PATHS)
{
	follow_send(node, false);
}

JOB(overtaking, a_send_that_has_no_receive_holds_up_no_write, AFTER_SEND, .weft_only = true)
{
	uint8_t *bytes = node_buffer(node, SMALL);
	struct window to = window_of(!job_rank, node_register(node, bytes, SMALL, REMOTE_ACCESS));
	struct transfer *send = start_send(node, node->peer, LARGE, 1);
	struct request request;

	COMPLETE(node, &request, post_write(node, node->peer, &to, SMALL, to, 0, &request));
	BARRIER(node);
	RECEIVE(node, node->peer, LARGE, 1);
	AWAIT(node, &send->request);
}

/* MPI libraries count on this where a rank polls its own window with no call in between. */
JOB(overtaking, work_on_ones_own_endpoint_is_done_at_once, .ranks = 1, .weft_only = true,
    .node.caps = FI_RMA | FI_ATOMIC, .node.order = FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAW,
    .paths = PATH_HEAP | PATH_MEMFD)
{
	uint64_t *words = memset(node_buffer(node, LARGE), 0, LARGE), one = 1, old = 9;
	struct window to = node_register(node, words, LARGE, REMOTE_ACCESS)->window;
	uint8_t *bytes = node_buffer(node, LARGE);
	struct request requests[3] = { 0 };

	for (uint64_t count = 1; count <= WARM_USES; count++) {
		CALL(fi_inject_atomic(node->ep, &one, 1, node->peer, to.address, to.key, FI_UINT64,
				      FI_SUM));
		CHECK_EQ(*words, count);
	}
	CALL(fi_fetch_atomic(node->ep, &one, 1, NULL, &old, NULL, node->peer, to.address, to.key,
			     FI_UINT64, FI_SUM, &requests[0]));
	CHECK_EQ(old, WARM_USES);
	FILL(bytes, LARGE, 1);
	CALL(post_write(node, node->peer, bytes, LARGE, to, 0, &requests[1]));
	CHECK_DATA(words, LARGE, 1);
	FILL(words, LARGE, 2);
	CALL(post_read(node, node->peer, bytes, LARGE, to, 0, &requests[2]));
	CHECK_DATA(bytes, LARGE, 2);
	for (size_t index = 0; index < COUNT_OF(requests); index++)
		AWAIT(node, &requests[index]);
}
