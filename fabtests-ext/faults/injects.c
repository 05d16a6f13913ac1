/* An injected operation arrives, or is refused, or leaves an error. */
#include "../harness/harness.h"

#include <signal.h>
#include <unistd.h>

#define INJECTS .weft_only = true, .node.caps = WORKOUT_CAPS

static void expect_refusals(struct node *node, fi_addr_t peer)
{
	uint64_t word = 0;
	ssize_t result;

	TRY_POST(node, result, fi_tinject(node->ep, &word, 8, peer, 1));
	CHECK(result < 0);
	CHECK_EQ(result, node_extension(node)->peer_health(node->ep, peer));
	CHECK_EQ(fi_inject_write(node->ep, &word, 8, peer, 0, 0), result);
	CHECK_EQ(fi_inject_atomic(node->ep, &word, 1, peer, 0, 0, FI_UINT64, FI_SUM), result);
	node_settle(node);
	CHECK_EQ(node->events_added, 0);
}

JOB(injects, to_an_unreachable_peer_are_refused_with_a_warning, INJECTS, .ranks = 1, .bare = true)
{
	struct address address;
	struct fid_ep *gone;

	system_capture_warnings();
	node_start(node);
	gone = node_open_endpoint(node);
	address = address_of(&gone->fid);
	CALL(fi_close(&gone->fid));
	expect_refusals(node, node_insert(node, &address));
	CHECK(system_has_warned("the peer's address"));
}

JOB(injects, to_a_dead_peer_are_refused, INJECTS)
{
	EXCHANGE(node, node->peer);
	BARRIER(node);
	if (job_rank == 1)
		job_kill(1);
	POLL_UNTIL(node, node_extension(node)->peer_health(node->ep, node->peer));
	expect_refusals(node, node->peer);
}

/* More writes than the link holds, to a peer that stays stopped for longer than a close lingers. */
JOB(injects, outlast_a_close_that_has_to_wait, INJECTS)
{
	size_t count = 3000, size = 256;
	uint8_t *bytes = node_buffer(node, count * size);
	struct window to = window_of(1, node_register(node, bytes, count * size, REMOTE_ACCESS));

	EXCHANGE(node, node->peer);
	BARRIER(node);
	if (job_rank == 1) {
		POLL_UNTIL(node, node_extension(node)->peer_health(node->ep, node->peer));
		CHECK_DATA(bytes, count * size, 1);
		return;
	}
	FILL(bytes, count * size, 1);
	system_stop(1);
	for (size_t index = 0; index < count; index++)
		CALL(fi_inject_write(node->ep, bytes + index * size, size, node->peer,
				     to.address + index * size, to.key));
	if (!job_fork()) {
		job_sleep(2.5);
		_exit(kill(job_pid(1), SIGCONT));
	}
	node_close_endpoint(node);
}
