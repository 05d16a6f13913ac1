/* Which receive takes which message: wildcards, sources, peek, claim, discard, cancel, truncation.
 */
#include "../harness/harness.h"

#define DIRECTED (FI_MSG | FI_TAGGED | FI_DIRECTED_RECV)
#define MARKER 0xfeed

/* Rank 0 sends a message that is waiting, unmatched, at rank 1 when this returns there. */
static struct transfer *leave_unexpected(struct node *node, size_t size, uint64_t tag)
{
	struct transfer *send;

	if (job_rank == 1) {
		RECEIVE(node, node->peer, 0, MARKER);
		return NULL;
	}
	send = start_send_with(node, node->peer, size, tag, FI_REMOTE_CQ_DATA);
	SEND(node, node->peer, 0, MARKER);
	return send;
}

static void probe(struct node *node, struct request *request, uint64_t tag, uint64_t flags,
		  int error)
{
	*request = (struct request){ 0 };
	POST(node, post_receive(node, node->peer, NULL, 0, tag, flags, request));
	node_expect(node, request, error);
}

static void check_probed(const struct request *request, size_t size, uint64_t tag)
{
	const struct fi_cq_err_entry *entry = &request->completion.entry;

	CHECK_EQ(entry->len, size);
	CHECK_EQ(entry->tag, tag);
	CHECK_EQ(entry->flags & (FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA),
		 FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA);
	CHECK_EQ(entry->data, POSTED_DATA);
}

JOB(matching, first_posted_receive_wins)
{
	static const struct {
		uint64_t tag, ignore, matches;
	} receives[] = { { 0x20, 0, 0x20 },  { 0x1f, 0x0f, 0x11 }, { 0x11, 0, 0x11 },
			 { 0, ~0ULL, 0x11 }, { 0x11, 0, 0x11 },    { 0x03, 0xf0, 0x43 } };
	static const uint64_t sent[] = { 0x11, 0x11, 0x11, 0x43, 0x11, 0x20 };
	static const size_t taken[] = { 5, 0, 1, 2, 4, 3 };
	struct request requests[COUNT_OF(receives)] = { 0 };
	size_t got[COUNT_OF(receives)] = { 0 };

	for (size_t index = 0; job_rank == 1 && index < COUNT_OF(receives); index++)
		POST(node, fi_trecv(node->ep, &got[index], sizeof(size_t), NULL, FI_ADDR_UNSPEC,
				    receives[index].tag, receives[index].ignore, &requests[index]));
	BARRIER(node);
	for (size_t index = 0; job_rank == 0 && index < COUNT_OF(sent); index++)
		POST(node, fi_tinject(node->ep, &index, sizeof(index), node->peer, sent[index]));
	for (size_t index = 0; job_rank == 1 && index < COUNT_OF(receives); index++) {
		AWAIT(node, &requests[index]);
		CHECK_EQ(got[index], taken[index]);
		CHECK_EQ(requests[index].completion.entry.tag, receives[index].matches);
	}
}

JOB(matching, deep_queues_in_reverse)
{
	size_t depth = job_scaled(2000);
	struct request *requests = node_array(node, depth, sizeof(*requests));
	size_t *got = node_array(node, depth, sizeof(*got));

	for (int expected = 0; expected < 2; expected++) {
		memset(requests, 0, depth * sizeof(*requests));
		if (expected && job_rank == 0)
			BARRIER(node);
		for (size_t tag = 0; job_rank == 0 && tag < depth; tag++)
			POST(node, fi_tinject(node->ep, &tag, sizeof(tag), node->peer, tag << 32));
		if (!expected)
			BARRIER(node);
		for (size_t tag = depth; job_rank == 1 && tag--;)
			POST(node, fi_trecv(node->ep, &got[tag], sizeof(tag), NULL, FI_ADDR_UNSPEC,
					    tag << 32, 0, &requests[tag]));
		if (expected && job_rank == 1)
			BARRIER(node);
		for (size_t tag = 0; job_rank == 1 && tag < depth; tag++) {
			AWAIT(node, &requests[tag]);
			CHECK_EQ(got[tag], tag);
		}
	}
}

JOB(matching, directed_receives, .ranks = 3, .node.caps = DIRECTED)
{
	struct request requests[4] = { 0 };
	int got[4] = { 0 };

	for (int from = 2; job_rank == 0 && from > 0; from--) {
		POST(node, fi_trecv(node->ep, &got[from - 1], sizeof(int), NULL, node->peers[from],
				    1, 0, &requests[from - 1]));
		POST(node, fi_recv(node->ep, &got[from + 1], sizeof(int), NULL, node->peers[from],
				   &requests[from + 1]));
	}
	for (int from = 1; from <= 2; from++) {
		BARRIER(node);
		if (job_rank == from) {
			POST(node, fi_tinject(node->ep, &from, sizeof(from), node->peers[0], 1));
			POST(node, fi_inject(node->ep, &from, sizeof(from), node->peers[0]));
		} else if (job_rank == 0) {
			AWAIT(node, &requests[from - 1]);
			AWAIT(node, &requests[from + 1]);
			CHECK(got[from - 1] == from && got[from + 1] == from);
		}
	}
}

JOB(matching, source_is_ignored_unless_directed)
{
	if (job_rank == 0)
		SEND(node, node->peer, SMALL, 1);
	else if (node->info->caps & FI_DIRECTED_RECV)
		provider_lacks("a way to turn FI_DIRECTED_RECV off");
	else
		RECEIVE(node, node->peers[1], SMALL, 1);
}

JOB(matching, peek, .node.caps = DIRECTED)
{
	struct request request;

	FOR_EACH_SIZE(size) {
		struct transfer *send = leave_unexpected(node, size, size);

		if (send) {
			AWAIT(node, &send->request);
			continue;
		}
		probe(node, &request, size + 1, FI_PEEK, FI_ENOMSG);
		for (int again = 0; again < 2; again++) {
			probe(node, &request, size, FI_PEEK, 0);
			check_probed(&request, size, size);
		}
		RECEIVE(node, node->peer, size, size);
		probe(node, &request, size, FI_PEEK, FI_ENOMSG);
	}
}

JOB(matching, claim, .node.caps = DIRECTED, .paths = MESSAGE_PATHS)
{
	uint8_t *bytes = node_buffer(node, LARGE);
	struct request claim, other;

	FOR_EACH_SIZE(size) {
		struct transfer *send = leave_unexpected(node, size, size), *later;

		if (send) {
			SEND(node, node->peer, 1, size);
			AWAIT(node, &send->request);
			continue;
		}
		probe(node, &claim, size, FI_PEEK | FI_CLAIM, 0);
		check_probed(&claim, size, size);
		later = start_receive(node, node->peer, 1, size);
		FINISH(node, later);
		probe(node, &other, size, FI_PEEK, FI_ENOMSG);
		/* Only the context names the message: the tag and the source here are wrong. */
		claim.done = false;
		POST(node, post_receive(node, node->peers[1], bytes, LARGE, 0, FI_CLAIM, &claim));
		AWAIT(node, &claim);
		check_probed(&claim, size, size);
		CHECK_DATA(bytes, size, size);
	}
}

JOB(matching, discard, .node.caps = DIRECTED)
{
	struct request request;

	for (int claimed = 0; claimed < 2; claimed++)
		FOR_EACH_SIZE(size) {
			struct transfer *send = leave_unexpected(node, size, size);

			if (send) {
				AWAIT(node, &send->request);
				BARRIER(node);
				continue;
			}
			probe(node, &request, size, FI_PEEK | (claimed ? FI_CLAIM : FI_DISCARD), 0);
			CHECK_EQ(request.completion.entry.len, size);
			if (claimed) {
				request.done = false;
				POST(node, post_receive(node, node->peer, NULL, 0, size,
							FI_CLAIM | FI_DISCARD, &request));
				AWAIT(node, &request);
			}
			probe(node, &request, size, FI_PEEK, FI_ENOMSG);
			BARRIER(node);
		}
	EXCHANGE(node, node->peer);
}

JOB(matching, cancel, .ranks = 1)
{
	struct transfer *first = start_receive(node, FI_ADDR_UNSPEC, SMALL, 1);
	struct transfer *second = start_receive(node, FI_ADDR_UNSPEC, SMALL, 1);
	struct request untagged = { 0 }, never = { 0 };
	uint8_t *bytes = node_buffer(node, SMALL);

	POST(node, fi_recv(node->ep, bytes, SMALL, NULL, FI_ADDR_UNSPEC, &untagged));
	CALL(fi_cancel(&node->ep->fid, &first->request));
	CALL(fi_cancel(&node->ep->fid, &untagged));
	AWAIT_ERROR(node, &first->request, FI_ECANCELED);
	AWAIT_ERROR(node, &untagged, FI_ECANCELED);
	CHECK(first->request.completion.entry.flags & FI_RECV);
	SEND(node, node->peer, SMALL, 1);
	POST(node, fi_inject(node->ep, "x", 1, node->peer));
	FINISH(node, second);
	/* Finished, cancelled and unknown operations give no further entry. */
	fi_cancel(&node->ep->fid, &second->request);
	fi_cancel(&node->ep->fid, &first->request);
	fi_cancel(&node->ep->fid, &never);
	node_settle(node);
	CHECK(!never.done);
	CHECK_BLANK(first->bytes, SMALL);
	CHECK_BLANK(bytes, SMALL);
}

JOB(matching, cancel_races_with_arrival, .paths = MESSAGE_PATHS)
{
	uint64_t random = random_seed();

	for (size_t round = 0; round < job_scaled(60); round++) {
		size_t size = round % 2 ? LARGE : SMALL;
		struct transfer *receive =
			job_rank ? start_receive(node, node->peer, size, round) : NULL;

		BARRIER(node);
		if (!receive) {
			SEND(node, node->peer, size, round);
			continue;
		}
		for (size_t polls = random_below(&random, 40); polls--; job_relax(polls))
			node_poll(node);
		fi_cancel(&node->ep->fid, &receive->request);
		POLL_UNTIL(node, receive->request.done);
		if (receive->request.completion.entry.err != FI_ECANCELED) {
			FINISH(node, receive);
			continue;
		}
		RECEIVE(node, node->peer, size, round);
		CHECK_BLANK(receive->bytes, size);
	}
}

static void truncate_once(struct node *node, uint8_t *bytes, size_t size, size_t room,
			  bool expected)
{
	struct request request = { 0 };
	const struct fi_cq_err_entry *entry = &request.completion.entry;
	struct transfer *send;

	job_note("%zu bytes into %zu, expected %d", size, room, expected);
	if (job_rank == 0) {
		if (expected)
			BARRIER(node);
		send = leave_unexpected(node, size, size);
		AWAIT(node, &send->request);
		return;
	}
	memset(bytes, BLANK, size);
	if (!expected)
		leave_unexpected(node, size, size);
	POST(node,
	     fi_trecv(node->ep, bytes, room, NULL, FI_ADDR_UNSPEC, size & ~0xfULL, 0xf, &request));
	if (expected) {
		BARRIER(node);
		leave_unexpected(node, size, size);
	}
	AWAIT_ERROR(node, &request, FI_ETRUNC);
	check_probed(&request, room, size);
	CHECK_EQ(entry->olen, size - room);
	CHECK_DATA(bytes, room, size);
	CHECK_BLANK(bytes + room, size - room);
}

JOB(matching, truncation, .paths = ALL_PATHS)
{
	uint8_t *bytes = node_buffer(node, LARGE);

	for (int expected = 0; expected < 2; expected++)
		FOR_EACH_SIZE(size) {
			size_t rooms[] = { 0, 1, size / 2, size - 1 };

			for (size_t index = 0; index < COUNT_OF(rooms); index++)
				truncate_once(node, bytes, size, rooms[index], expected);
		}
	EXCHANGE(node, node->peer);
}

JOB(matching, truncation_of_untagged_and_claimed)
{
	uint8_t *bytes = node_buffer(node, LARGE);
	struct request request;

	FOR_EACH_SIZE(size) {
		struct transfer *send = leave_unexpected(node, size, size);

		if (send) {
			AWAIT(node, &send->request);
			COMPLETE(node, &request,
				 fi_send(node->ep, send->bytes, size, NULL, node->peer, &request));
			continue;
		}
		probe(node, &request, size, FI_PEEK | FI_CLAIM, 0);
		for (int untagged = 0; untagged < 2; untagged++) {
			memset(bytes, BLANK, size);
			request.done = false;
			POST(node, untagged ? fi_recv(node->ep, bytes, size - 3, NULL, 0, &request)
					    : post_receive(node, 0, bytes, size - 3, size, FI_CLAIM,
							   &request));
			AWAIT_ERROR(node, &request, FI_ETRUNC);
			CHECK_EQ(request.completion.entry.len, size - 3);
			CHECK_EQ(request.completion.entry.olen, 3);
			CHECK_DATA(bytes, size - 3, size);
			CHECK_BLANK(bytes + size - 3, 3);
		}
	}
}
