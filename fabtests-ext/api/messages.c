/* Every way to send and to receive a message, tagged or not, at every size. */
#include "../harness/harness.h"

#include <sys/mman.h>

#define PIECES 4
#define GAP 16
#define DATA 0x89abcdef

enum send_call {
	SEND_PLAIN,
	SEND_VECTOR,
	SEND_MESSAGE,
	SEND_DATA,
	SEND_MESSAGE_DATA,
	SEND_INJECT_FLAG,
	SEND_INJECT,
	SEND_INJECT_DATA,
	SEND_CALLS,
};

enum receive_call {
	RECEIVE_PLAIN,
	RECEIVE_VECTOR,
	RECEIVE_MESSAGE,
	RECEIVE_CALLS,
};

struct trial {
	bool tagged;
	bool expected; /* the receive is posted before the send */
	enum send_call send;
	enum receive_call receive;
	size_t size;
	uint64_t tag;
	struct iovec vector[PIECES];
	size_t count;
	struct request request;
};

static bool carries_data(enum send_call call)
{
	return call == SEND_DATA || call == SEND_MESSAGE_DATA || call == SEND_INJECT_DATA;
}

/* Cuts `size` bytes into uneven pieces with gaps between them. */
static void scatter(struct trial *trial, uint8_t *bytes, size_t size, size_t count)
{
	trial->count = count;
	for (size_t index = 0; index < count; index++) {
		size_t piece = index + 1 == count ? size : size / (2 + job_rank + index);

		trial->vector[index] = (struct iovec){ bytes, piece };
		bytes += piece + GAP;
		size -= piece;
	}
}

static ssize_t call_send(struct node *node, struct trial *trial)
{
	void *bytes = trial->vector[0].iov_base, *context = &trial->request;
	struct fi_msg plain = { trial->vector, NULL, trial->count, node->peer, context, DATA };
	struct fi_msg_tagged tagged = { trial->vector, NULL, trial->count, node->peer,
					trial->tag,    0,    context,      DATA };
	uint64_t flags = (trial->send == SEND_MESSAGE_DATA ? FI_REMOTE_CQ_DATA : 0) |
			 (trial->send == SEND_INJECT_FLAG ? FI_INJECT : 0);
	struct fid_ep *ep = node->ep;
	fi_addr_t peer = node->peer;
	uint64_t tag = trial->tag;
	size_t size = trial->size;

	switch (trial->send) {
	case SEND_PLAIN:
		return trial->tagged ? fi_tsend(ep, bytes, size, NULL, peer, tag, context)
				     : fi_send(ep, bytes, size, NULL, peer, context);
	case SEND_VECTOR:
		return trial->tagged
			       ? fi_tsendv(ep, trial->vector, NULL, trial->count, peer, tag,
					   context)
			       : fi_sendv(ep, trial->vector, NULL, trial->count, peer, context);
	case SEND_DATA:
		return trial->tagged ? fi_tsenddata(ep, bytes, size, NULL, DATA, peer, tag, context)
				     : fi_senddata(ep, bytes, size, NULL, DATA, peer, context);
	case SEND_INJECT:
		return trial->tagged ? fi_tinject(ep, bytes, size, peer, tag)
				     : fi_inject(ep, bytes, size, peer);
	case SEND_INJECT_DATA:
		return trial->tagged ? fi_tinjectdata(ep, bytes, size, DATA, peer, tag)
				     : fi_injectdata(ep, bytes, size, DATA, peer);
	default:
		return trial->tagged ? fi_tsendmsg(ep, &tagged, flags)
				     : fi_sendmsg(ep, &plain, flags);
	}
}

static ssize_t call_receive(struct node *node, struct trial *trial)
{
	const fi_addr_t any = FI_ADDR_UNSPEC;
	void *bytes = trial->vector[0].iov_base, *context = &trial->request;
	struct fi_msg plain = { trial->vector, NULL, trial->count, any, context, 0 };
	struct fi_msg_tagged tagged = { trial->vector, NULL, trial->count, any,
					trial->tag,    0,    context,      0 };
	size_t size = trial->vector[0].iov_len;
	struct fid_ep *ep = node->ep;

	switch (trial->receive) {
	case RECEIVE_PLAIN:
		return trial->tagged ? fi_trecv(ep, bytes, size, NULL, any, trial->tag, 0, context)
				     : fi_recv(ep, bytes, size, NULL, any, context);
	case RECEIVE_VECTOR:
		return trial->tagged
			       ? fi_trecvv(ep, trial->vector, NULL, trial->count, any, trial->tag,
					   0, context)
			       : fi_recvv(ep, trial->vector, NULL, trial->count, any, context);
	default:
		return trial->tagged ? fi_trecvmsg(ep, &tagged, 0) : fi_recvmsg(ep, &plain, 0);
	}
}

static size_t pieces_allowed(size_t limit)
{
	return limit < PIECES ? limit : PIECES;
}

static void send_side(struct node *node, struct trial *trial, uint8_t *bytes)
{
	bool vectored = trial->send == SEND_VECTOR || trial->send == SEND_MESSAGE ||
			trial->send == SEND_MESSAGE_DATA || trial->send == SEND_INJECT_FLAG;
	size_t offset = 0;

	scatter(trial, bytes, trial->size,
		vectored ? pieces_allowed(node->info->tx_attr->iov_limit) : 1);
	for (size_t index = 0; index < trial->count; offset += trial->vector[index++].iov_len)
		pattern_fill_at(trial->vector[index].iov_base, trial->vector[index].iov_len,
				trial->tag, offset);
	if (trial->expected)
		BARRIER(node);
	POST(node, call_send(node, trial));
	/* The vector is the caller's again at once, and so is injected data. */
	memset(trial->vector, 0, sizeof(trial->vector));
	if (trial->send >= SEND_INJECT_FLAG)
		memset(bytes, 0, trial->size + PIECES * GAP);
	if (!trial->expected)
		BARRIER(node);
	if (trial->send >= SEND_INJECT)
		return;
	AWAIT(node, &trial->request);
	CHECK_EQ(trial->request.completion.entry.flags & (FI_SEND | FI_RECV | FI_MSG | FI_TAGGED),
		 FI_SEND | (trial->tagged ? FI_TAGGED : FI_MSG));
}

static void receive_side(struct node *node, struct trial *trial, uint8_t *bytes)
{
	const struct fi_cq_err_entry *entry = &trial->request.completion.entry;
	size_t room = trial->size + trial->tag % 2 * 5, offset = 0;

	memset(bytes, BLANK, room + PIECES * GAP);
	scatter(trial, bytes, room,
		trial->receive == RECEIVE_PLAIN ? 1
						: pieces_allowed(node->info->rx_attr->iov_limit));
	if (!trial->expected) {
		BARRIER(node);
		node_poll(node);
	}
	POST(node, call_receive(node, trial));
	if (trial->expected)
		BARRIER(node);
	AWAIT(node, &trial->request);
	CHECK_EQ(entry->len, trial->size);
	CHECK_EQ(entry->flags & (FI_SEND | FI_RECV | FI_MSG | FI_TAGGED | FI_REMOTE_CQ_DATA),
		 FI_RECV | (trial->tagged ? FI_TAGGED : FI_MSG) |
			 (carries_data(trial->send) ? FI_REMOTE_CQ_DATA : 0));
	CHECK(!trial->tagged || entry->tag == trial->tag);
	CHECK(!carries_data(trial->send) || entry->data == DATA);
	for (size_t index = 0; index < trial->count; index++) {
		struct iovec piece = trial->vector[index];
		size_t used =
			trial->size - offset < piece.iov_len ? trial->size - offset : piece.iov_len;

		pattern_check_at(piece.iov_base, used, trial->tag, offset);
		CHECK_BLANK((uint8_t *)piece.iov_base + used, piece.iov_len - used + GAP);
		offset += used;
	}
}

static void try_every_call(struct node *node, bool tagged, bool expected)
{
	uint8_t *bytes = node_buffer(node, LARGEST_EDGE + 256);
	size_t stride = job_slowdown() > 1 ? 3 : 1;
	uint64_t serial = 0;

	for (size_t index = 0; index < edge_size_count * SEND_CALLS; index += stride) {
		struct trial trial = { .tagged = tagged,
				       .expected = expected,
				       .send = index % SEND_CALLS,
				       .receive = serial % RECEIVE_CALLS,
				       .size = edge_sizes[index / SEND_CALLS],
				       .tag = 0x1234567800 + serial };

		if (trial.send >= SEND_INJECT_FLAG && trial.size > node->info->tx_attr->inject_size)
			continue;
		job_note("size %zu, send call %d, receive call %d", trial.size, trial.send,
			 trial.receive);
		(job_rank ? receive_side : send_side)(node, &trial, bytes + serial++ % 7);
	}
	node_settle(node);
	CHECK_EQ(node->events_added, 0);
}

JOB(messages, untagged_expected, .paths = MESSAGE_PATHS)
{
	try_every_call(node, false, true);
}

JOB(messages, untagged_unexpected, .paths = MESSAGE_PATHS)
{
	try_every_call(node, false, false);
}

JOB(messages, tagged_expected, .paths = ALL_PATHS)
{
	try_every_call(node, true, true);
}

JOB(messages, tagged_unexpected, .paths = MESSAGE_PATHS)
{
	try_every_call(node, true, false);
}

JOB(messages, to_oneself, .ranks = 1, .paths = MESSAGE_PATHS)
{
	for (size_t index = 0; index < edge_size_count; index++) {
		size_t size = edge_sizes[index];
		struct transfer *expected = start_receive(node, node->peer, size, 1);
		struct transfer *unexpected = start_send(node, node->peer, size, 2);

		job_note("size %zu", size);
		node_poll(node);
		RECEIVE(node, node->peer, size, 2);
		AWAIT(node, &unexpected->request);
		SEND(node, node->peer, size, 1);
		FINISH(node, expected);
	}
}

JOB(messages, empty_vectors_and_null_buffers)
{
	struct request request;

	if (job_rank == 0) {
		COMPLETE(node, &request,
			 fi_tsendv(node->ep, NULL, NULL, 0, node->peer, 1, &request));
		COMPLETE(node, &request, fi_send(node->ep, NULL, 0, NULL, node->peer, &request));
		return;
	}
	COMPLETE(node, &request, fi_trecv(node->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, 1, 0, &request));
	CHECK_EQ(request.completion.entry.len, 0);
	COMPLETE(node, &request, fi_recvv(node->ep, NULL, NULL, 0, FI_ADDR_UNSPEC, &request));
	CHECK_EQ(request.completion.entry.len, 0);
}

JOB(messages, from_read_only_memory, .paths = MESSAGE_PATHS)
{
	uint8_t *bytes =
		mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct request request;

	CHECK(bytes != MAP_FAILED);
	FILL(bytes, LARGE, 5);
	CHECK(!mprotect(bytes, LARGE, PROT_READ));
	FOR_EACH_SIZE(size) {
		if (job_rank == 0)
			COMPLETE(node, &request,
				 fi_tsend(node->ep, bytes, size, NULL, node->peer, 5, &request));
		else
			RECEIVE(node, node->peer, size, 5);
	}
	munmap(bytes, LARGE);
}

JOB(messages, tagged_and_untagged_never_match)
{
	struct request plain = { 0 }, tagged = { 0 };
	char plain_byte = 0, tagged_byte = 0;

	if (job_rank == 0) {
		POST(node, fi_inject(node->ep, "p", 1, node->peer));
		POST(node, fi_tinject(node->ep, "t", 1, node->peer, 0));
		return;
	}
	POST(node, fi_trecv(node->ep, &tagged_byte, 1, NULL, FI_ADDR_UNSPEC, 0, ~0ULL, &tagged));
	POST(node, fi_recv(node->ep, &plain_byte, 1, NULL, FI_ADDR_UNSPEC, &plain));
	AWAIT(node, &tagged);
	AWAIT(node, &plain);
	CHECK(tagged_byte == 't' && plain_byte == 'p');
}

JOB(messages, all_bits_of_tag_and_data, .weft_only = true)
{
	struct request request;

	CHECK_EQ(node->info->domain_attr->cq_data_size, 8);
	for (int bit = 63; bit >= 0 && job_rank == 0; bit--)
		POST(node,
		     fi_tinjectdata(node->ep, NULL, 0, ~(1ULL << bit), node->peer, 1ULL << bit));
	for (int bit = 0; bit < 64 && job_rank == 1; bit++) {
		COMPLETE(node, &request,
			 fi_trecv(node->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, 1ULL << bit, 0,
				  &request));
		CHECK_EQ(request.completion.entry.data, ~(1ULL << bit));
	}
}

JOB(messages, with_an_address_map, .ranks = 1, .node.av_type = FI_AV_MAP)
{
	EXCHANGE(node, node->peer);
}
