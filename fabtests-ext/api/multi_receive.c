/* Multi-receive buffers: where messages land, and when a buffer is released. */
#include "../harness/harness.h"

#define MULTI (FI_MSG | FI_TAGGED | FI_MULTI_RECV)
#define BUFFERS 3
#define MARKER 9

struct buffer {
	struct request request;
	uint8_t *bytes;
	size_t filled;
	bool released;
};

static void set_minimum(struct node *node, size_t minimum)
{
	size_t read_back = 0, length = sizeof(read_back);

	CALL(fi_setopt(&node->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &minimum, length));
	CALL(fi_getopt(&node->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &read_back,
		       &length));
	CHECK_EQ(read_back, minimum);
}

static void post_buffer(struct node *node, struct buffer *buffer, size_t size, uint64_t flags)
{
	struct iovec vector = { buffer->bytes ? buffer->bytes : node_buffer(node, size + 1), size };
	struct fi_msg message = { &vector, NULL, 1, FI_ADDR_UNSPEC, buffer, 0 };

	*buffer = (struct buffer){ .request.repeats = true, .bytes = vector.iov_base };
	POST(node, fi_recvmsg(node->ep, &message, FI_MULTI_RECV | flags));
}

static void send_all(struct node *node, const size_t *sizes, size_t count)
{
	struct request *requests = node_array(node, count, sizeof(*requests));

	for (size_t index = 0; index < count; index++) {
		uint8_t *bytes = node_array(node, sizes[index] + 1, 1);

		FILL(bytes, sizes[index], index);
		POST(node, fi_senddata(node->ep, bytes, sizes[index], NULL, index, node->peer,
				       &requests[index]));
	}
	SEND(node, node->peer, 0, MARKER);
	for (size_t index = 0; index < count; index++)
		AWAIT(node, &requests[index]);
}

/* Overwrites each buffer on its release, which shows up any transfer that was not finished. */
static void receive_all(struct node *node, const size_t *sizes, size_t count, size_t minimum)
{
	struct buffer *buffers = node_array(node, BUFFERS, sizeof(*buffers));
	bool *seen = node_array(node, count, sizeof(*seen));
	size_t size = 3 * minimum;

	for (int index = 0; index < BUFFERS; index++)
		post_buffer(node, &buffers[index], size, 0);
	for (size_t received = 0; received < count;) {
		struct fi_cq_err_entry entry = (HERE(), node_event(node).entry);
		struct buffer *buffer = entry.op_context;
		uint8_t *start = entry.buf;

		CHECK_EQ(entry.err, 0);
		if (entry.flags & FI_RECV && entry.flags & FI_REMOTE_CQ_DATA) {
			CHECK(entry.data < count && !seen[entry.data]);
			CHECK_EQ(entry.len, sizes[entry.data]);
			CHECK(start >= buffer->bytes && start + entry.len <= buffer->bytes + size);
			CHECK_DATA(start, entry.len, entry.data);
			if (buffer->filled < (size_t)(start - buffer->bytes) + entry.len)
				buffer->filled = start - buffer->bytes + entry.len;
			seen[entry.data] = true;
			received++;
		}
		if (entry.flags & FI_MULTI_RECV) {
			/* A provider may round the end of a message up to a cache line. */
			CHECK(size - buffer->filled < minimum + 64);
			CHECK_BLANK(buffer->bytes + size, 1);
			memset(buffer->bytes, 0, size);
			post_buffer(node, buffer, size, 0);
		}
	}
}

static void stream(struct node *node, size_t largest, bool queued)
{
	size_t count = 20 + job_scaled(200), *sizes = node_array(node, count, sizeof(*sizes));
	uint64_t random = random_seed();

	for (size_t index = 0; index < count; index++)
		sizes[index] = random_below(&random, index % 3 ? largest : 60);
	if (job_rank == 0) {
		send_all(node, sizes, count);
		return;
	}
	set_minimum(node, largest);
	if (queued)
		RECEIVE(node, node->peer, 0, MARKER);
	receive_all(node, sizes, count, largest);
	if (!queued)
		RECEIVE(node, node->peer, 0, MARKER);
}

JOB(multi_receive, small_messages, .node.caps = MULTI)
{
	stream(node, 500, false);
}

JOB(multi_receive, small_and_large_messages, .node.caps = MULTI, .paths = ALL_PATHS)
{
	stream(node, 200 * KIB, false);
}

JOB(multi_receive, queued_messages_drain_into_it, .node.caps = MULTI, .paths = MESSAGE_PATHS)
{
	stream(node, 40 * KIB, true);
}

JOB(multi_receive, release_is_reported_once_when_suppressed, .ranks = 1, .node.caps = MULTI,
    .node.selective = true, .node.counters = true)
{
	struct buffer buffer = { 0 };
	struct fi_cq_err_entry entry;
	char bytes[64] = { 0 };

	set_minimum(node, sizeof(bytes));
	post_buffer(node, &buffer, 4 * sizeof(bytes), 0);
	for (int index = 0; index < 5; index++)
		POST(node, fi_inject(node->ep, bytes, sizeof(bytes), node->peer));
	entry = node_event(node).entry;
	CHECK(!entry.err && entry.flags & FI_MULTI_RECV && entry.op_context == &buffer);
	node_settle(node);
	CHECK_EQ(node->events_added - node->events_taken, 0);
	CHECK_EQ(fi_cntr_read(node->counters[COUNTER_RECV]), 4);
}

JOB(multi_receive, cancel_after_use, .ranks = 1, .node.caps = MULTI)
{
	struct buffer buffer = { 0 };
	struct fi_cq_err_entry entry;

	set_minimum(node, 16);
	post_buffer(node, &buffer, 1024, 0);
	POST(node, fi_inject(node->ep, "1234567", 8, node->peer));
	entry = node_event(node).entry;
	CHECK(!entry.err && !(entry.flags & FI_MULTI_RECV) && entry.buf == buffer.bytes);
	CALL(fi_cancel(&node->ep->fid, &buffer));
	entry = node_event(node).entry;
	CHECK(entry.err == FI_ECANCELED && entry.op_context == &buffer);
	POST(node, fi_inject(node->ep, "1234567", 8, node->peer));
	node_settle(node);
	CHECK_EQ(node->events_added - node->events_taken, 0);
	CHECK_BLANK(buffer.bytes + 8, 1016);
}

JOB(multi_receive, message_larger_than_the_buffer, .ranks = 1, .node.caps = MULTI)
{
	uint8_t *bytes = node_buffer(node, MEDIUM);
	struct buffer buffer = { 0 };
	struct fi_cq_err_entry entry;
	struct request request;

	set_minimum(node, 16);
	post_buffer(node, &buffer, 1024, 0);
	FILL(bytes, MEDIUM, 1);
	COMPLETE(node, &request, fi_send(node->ep, bytes, MEDIUM, NULL, node->peer, &request));
	entry = node_event(node).entry;
	CHECK(entry.err == FI_ETRUNC && entry.len == 1024 && entry.olen == MEDIUM - 1024);
	CHECK_DATA(buffer.bytes, 1024, 1);
	CHECK_BLANK(buffer.bytes + 1024, 1);
	if (!(entry.flags & FI_MULTI_RECV))
		CHECK(node_event(node).entry.flags & FI_MULTI_RECV);
}
