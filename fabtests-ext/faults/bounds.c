/* What a receiver holds while rank 1 sends without end, and what a caller that never reads holds.
 */
#include "../harness/harness.h"

#define BOUNDED .weft_only = true, .node.caps = WORKOUT_CAPS | FI_MULTI_RECV, .node.counters = true
#define SMALL_LIMIT .setting = "FI_WEFT_UNEXPECTED_LIMIT=1M"
#define BACKLOG 65536

enum flood {
	TAGGED,
	EMPTY_UNTAGGED,
	CQ_DATA,
};

struct board {
	_Atomic size_t accepted;
	atomic_bool over;
};

static ssize_t post_one(struct node *node, enum flood flood, struct window to)
{
	static const char bytes[128];

	if (flood == CQ_DATA)
		return fi_inject_writedata(node->ep, bytes, 8, 0, node->peer, to.address, to.key);
	return flood == TAGGED ? fi_tinject(node->ep, bytes, sizeof(bytes), node->peer, 1)
			       : fi_inject(node->ep, NULL, 0, node->peer);
}

/* Rank 0 calls `watch` while rank 1 floods it. */
static void under_flood(struct node *node, enum flood flood,
			void (*watch)(struct node *node, const struct board *board))
{
	struct window to =
		window_of(0, node_register(node, node_buffer(node, 8), 8, REMOTE_ACCESS));
	struct board *board = job_shared();

	BARRIER(node);
	if (job_rank == 0) {
		watch(node, board);
		board->over = true;
	}
	for (unsigned idle = 0; !board->over;) {
		ssize_t result = post_one(node, flood, to);

		CHECK(!result || result == -FI_EAGAIN);
		board->accepted += !result;
		idle = result ? job_relax(idle) : 0;
	}
	QUIET_BARRIER();
	node_close_endpoint(node);
}

/* Each kind of flood has its bound well under this many, which a rising one would pass. */
static void sleep_through(struct node *node __attribute__((unused)), const struct board *board)
{
	size_t seen = 0;

	for (double still = job_clock(); job_clock() < still + 1 || !seen; job_sleep(0.01)) {
		still = seen == board->accepted ? still : job_clock();
		seen = board->accepted;
		CHECK_THAT(seen < 2 * BACKLOG, "%zu were accepted", seen);
	}
}

JOB(bounds, a_sleeper_with_a_receive_posted, BOUNDED, SMALL_LIMIT)
{
	start_receive(node, FI_ADDR_UNSPEC, SMALL, 2);
	under_flood(node, TAGGED, sleep_through);
}

static void time_out_and_sleep(struct node *node, const struct board *board)
{
	struct fi_cq_tagged_entry entry;

	CHECK_EQ(fi_cq_sread(node->cq, &entry, 1, NULL, 5), -FI_EAGAIN);
	sleep_through(node, board);
}

JOB(bounds, a_sleeper_whose_wait_has_timed_out, BOUNDED, SMALL_LIMIT, .node.wait = FI_WAIT_UNSPEC)
{
	start_receive(node, FI_ADDR_UNSPEC, SMALL, 2);
	under_flood(node, TAGGED, time_out_and_sleep);
}

JOB(bounds, a_sleeper_under_remote_cq_data, BOUNDED, SMALL_LIMIT, .seconds = 60)
{
	under_flood(node, CQ_DATA, sleep_through);
}

JOB(bounds, a_sleeper_whose_buffer_never_fills, BOUNDED, SMALL_LIMIT, .seconds = 60)
{
	static struct request buffer = { .repeats = true };
	struct fi_msg message = {
		&(struct iovec){ node_buffer(node, KIB), KIB }, NULL, 1, FI_ADDR_UNSPEC, &buffer, 0
	};

	POST(node, fi_recvmsg(node->ep, &message, FI_MULTI_RECV));
	under_flood(node, EMPTY_UNTAGGED, sleep_through);
}

static void poll_for_something_else(struct node *node, const struct board *board)
{
	size_t bound = node->info->rx_attr->total_buffered_recv, held;
	double start = seconds_on(CLOCK_MONOTONIC);

	do {
		node_settle(node);
		held = node_stats(node).unexpected_bytes;
		CHECK_THAT((double)held <
				   (double)bound +
					   (double)MIB * (14 + 50 * (seconds_on(CLOCK_MONOTONIC) -
								     start)),
			   "it holds %zu MiB of %zu messages", held / MIB, board->accepted);
	} while (job_slowdown() == 1 ? held < bound + 50 * MIB : !held);
}

JOB(bounds, a_poller_grows_slowly, BOUNDED)
{
	start_receive(node, FI_ADDR_UNSPEC, SMALL, 2);
	under_flood(node, TAGGED, poll_for_something_else);
}

static void consume_slowly(struct node *node, const struct board *board)
{
	uint8_t bytes[128];
	struct request request;

	start_receive(node, FI_ADDR_UNSPEC, SMALL, 2);
	for (int turn = 0; turn < 500; turn++) {
		COMPLETE(node, &request,
			 post_receive(node, node->peer, bytes, sizeof(bytes), 1, 0, &request));
		node_poll(node);
		job_sleep(0.004);
	}
	CHECK_THAT(node_stats(node).unexpected_bytes < 3 * MIB, "%zu were accepted",
		   board->accepted);
}

JOB(bounds, a_slow_consumer_stays_at_the_bound, BOUNDED, SMALL_LIMIT)
{
	under_flood(node, TAGGED, consume_slowly);
}

/* Posts until it is refused for good, reading nothing, and then reads as many as it has posted. */
static void expect_refusal(struct node *node, ssize_t (*post)(struct node *node, void *context))
{
	static struct request context = { .repeats = true };
	size_t accepted = 0;

	for (unsigned refusals = 0; refusals < 100;) {
		ssize_t result = post(node, &context);

		CHECK(!result || result == -FI_EAGAIN);
		accepted += !result;
		refusals = result ? job_relax(refusals) : 0;
		CHECK_THAT(accepted <= 3 * BACKLOG, "nothing is refused");
	}
	CHECK(accepted >= BACKLOG);
	for (size_t index = 0; index < accepted; index++)
		node_event(node);
	POST(node, post(node, &context));
}

static struct window own;

static ssize_t write_injected(struct node *node, void *context)
{
	return post_write(node, node->peers[job_rank], &own, 8, own, FI_INJECT, context);
}

static ssize_t peek_in_vain(struct node *node, void *context)
{
	return post_receive(node, FI_ADDR_UNSPEC, NULL, 0, 1, FI_PEEK, context);
}

static ssize_t send_to_the_dead(struct node *node, void *context)
{
	return post_tagged(node, node->peer, &own, 8, 1, 0, context);
}

static ssize_t receive_from_the_dead(struct node *node, void *context)
{
	return post_receive(node, node->peer, &own, 8, 1, 0, context);
}

JOB(bounds, unread_completions_and_errors_refuse_posts, BOUNDED)
{
	own = node_register(node, node_buffer(node, 8), 8, REMOTE_ACCESS)->window;
	EXCHANGE(node, node->peer);
	BARRIER(node);
	if (job_rank == 1)
		job_kill(1);
	POLL_UNTIL(node, node_extension(node)->peer_health(node->ep, node->peer));
	expect_refusal(node, write_injected);
	node_event(node);
	expect_refusal(node, peek_in_vain);
	node_event(node);
	expect_refusal(node, send_to_the_dead);
	node_event(node);
	expect_refusal(node, receive_from_the_dead);
}
