/* Completion queues and counters: formats, the error queue, suppression, and counter classes. */
#include "../harness/harness.h"

#define EVERYTHING (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC)

static void check_format(enum fi_cq_format format, size_t entry_size)
{
	uint8_t entries[4 * sizeof(struct fi_cq_tagged_entry)], bytes[2][16];
	struct fi_context2 contexts[2];
	struct node node;
	size_t found = 0;

	job_note("format %d", format);
	node_open(&node, &(struct node_options){ .format = format });
	node_join(&node);
	memset(entries, BLANK, sizeof(entries));
	for (int index = 0; index < 2; index++) {
		ssize_t result;

		CALL(fi_trecv(node.ep, bytes[index], 16, NULL, FI_ADDR_UNSPEC, 0, 0xff,
			      &contexts[index]));
		QUIETLY_UNTIL(fi_cq_read(node.cq, NULL, 0) != -FI_EAVAIL &&
			      (result = fi_tinjectdata(node.ep, "hello", 5, 9, node.peer, 7)) !=
				      -FI_EAGAIN);
		CHECK_EQ(result, 0);
	}
	for (unsigned idle = 0; found < 2; idle = job_relax(idle)) {
		ssize_t count = fi_cq_read(node.cq, entries + found * entry_size, 4 - found);

		CHECK(count > 0 || count == -FI_EAGAIN);
		found += count > 0 ? count : 0;
	}
	CHECK_BLANK(entries + 2 * entry_size, sizeof(entries) - 2 * entry_size);
	for (int index = 0; index < 2; index++) {
		struct fi_cq_tagged_entry entry = { NULL, FI_RECV, 5, NULL, 9, 7 };

		memcpy(&entry, entries + index * entry_size, entry_size);
		CHECK(entry.op_context == &contexts[index] && entry.flags & FI_RECV);
		CHECK(entry.len == 5 && entry.data == 9 && entry.tag == 7);
	}
	node_close(&node);
}

JOB(completions, every_format, .ranks = 1, .bare = true, .preload = true)
{
	check_format(FI_CQ_FORMAT_CONTEXT, sizeof(struct fi_cq_entry));
	check_format(FI_CQ_FORMAT_MSG, sizeof(struct fi_cq_msg_entry));
	check_format(FI_CQ_FORMAT_DATA, sizeof(struct fi_cq_data_entry));
	check_format(FI_CQ_FORMAT_TAGGED, sizeof(struct fi_cq_tagged_entry));
}

JOB(completions, error_queue, .ranks = 1)
{
	struct fi_cq_tagged_entry entry;
	struct fi_cq_err_entry error = { 0 };

	CHECK_EQ(fi_cq_read(node->cq, &entry, 1), -FI_EAGAIN);
	CHECK_EQ(fi_cq_readerr(node->cq, &error, 0), -FI_EAGAIN);
	for (size_t room = 0; room < 12; room += 4) {
		struct transfer *receive = start_receive(node, FI_ADDR_UNSPEC, SMALL, 1);
		uint8_t *detail = node_buffer(node, 1024);
		char text[16];

		CALL(fi_cancel(&node->ep->fid, &receive->request));
		QUIETLY_UNTIL(fi_cq_read(node->cq, &entry, 1) == -FI_EAVAIL);
		CHECK_EQ(fi_cq_read(node->cq, &entry, 1), -FI_EAVAIL);
		error = (struct fi_cq_err_entry){ .err_data = room ? detail : NULL,
						  .err_data_size = room };
		CHECK_EQ(fi_cq_readerr(node->cq, &error, 0), 1);
		CHECK(error.err == FI_ECANCELED && error.op_context == &receive->request);
		CHECK(!room || error.err_data_size <= room);
		CHECK_BLANK(detail + room, 1024 - room);
		memset(text, BLANK, sizeof(text));
		CHECK(fi_cq_strerror(node->cq, error.prov_errno, error.err_data, text, 8));
		CHECK_BLANK(text + 8, 8);
		CHECK_EQ(fi_cq_read(node->cq, &entry, 1), -FI_EAGAIN);
	}
}

JOB(completions, separate_queues_for_each_direction, .ranks = 1, .bare = true, .preload = true)
{
	struct fi_cq_attr attributes = { .format = FI_CQ_FORMAT_TAGGED };
	struct fi_cq_tagged_entry entry;
	struct fid_cq *receives;

	node_open_domain(node, &(struct node_options){ 0 });
	CALL(fi_cq_open(node->domain, &attributes, &receives, NULL));
	CALL(fi_endpoint(node->domain, node->info, &node->ep, NULL));
	CALL(fi_ep_bind(node->ep, &node->av->fid, 0));
	CALL(fi_ep_bind(node->ep, &node->cq->fid, FI_TRANSMIT));
	CALL(fi_ep_bind(node->ep, &receives->fid, FI_RECV));
	CALL(fi_enable(node->ep));
	node_join(node);
	FOR_EACH_SIZE(size) {
		struct transfer *receive = start_receive(node, FI_ADDR_UNSPEC, size, 1);

		SEND(node, node->peer, size, 1);
		QUIETLY_UNTIL(fi_cq_read(receives, &entry, 1) == 1);
		CHECK(entry.op_context == &receive->request && !receive->request.done);
	}
	node_close_endpoint(node);
	CALL(fi_close(&receives->fid));
}

enum operation {
	TAGGED_SEND,
	TAGGED_RECEIVE,
	WRITE,
	READ,
	ATOMIC,
	OPERATIONS,
};

/* Posts one of each operation to oneself, and checks which of them write an entry. */
static void expect_entries(struct node *node, bool with_flags, uint64_t flags, bool transmits,
			   bool receives)
{
	struct window to = node_register(node, node_buffer(node, 64), 64, REMOTE_ACCESS)->window;
	struct request *requests = node_array(node, OPERATIONS, sizeof(*requests));
	uint64_t *words = node_array(node, OPERATIONS, sizeof(*words));
	struct fi_ioc operand = { &words[ATOMIC], 1 };
	struct fi_rma_ioc target = { to.address + 8, 1, to.key };
	struct fi_msg_atomic atomic = { &operand, NULL,      1,      node->peer,        &target,
					1,        FI_UINT64, FI_SUM, &requests[ATOMIC], 0 };
	struct fid_ep *ep = node->ep;
	fi_addr_t peer = node->peer;

	job_note("with flags %d: %#lx", with_flags, flags);
	for (int class = 0; class < COUNTER_REMOTE_READ; class ++)
		CALL(fi_cntr_set(node->counters[class], 0));
	if (with_flags) {
		POST(node,
		     post_receive(node, peer, &words[1], 8, 1, flags & ~FI_INJECT, &requests[1]));
		POST(node, post_tagged(node, peer, &words[0], 8, 1, flags, &requests[0]));
		POST(node, post_write(node, peer, &words[2], 8, to, flags, &requests[2]));
		POST(node,
		     post_read(node, peer, &words[3], 8, to, flags & ~FI_INJECT, &requests[3]));
		POST(node, fi_atomicmsg(ep, &atomic, flags));
	} else {
		POST(node, fi_trecv(ep, &words[1], 8, NULL, peer, 1, 0, &requests[1]));
		POST(node, fi_tsend(ep, &words[0], 8, NULL, peer, 1, &requests[0]));
		POST(node,
		     fi_write(ep, &words[2], 8, NULL, peer, to.address, to.key, &requests[2]));
		POST(node, fi_read(ep, &words[3], 8, NULL, peer, to.address, to.key, &requests[3]));
		POST(node, fi_atomic(ep, &words[4], 1, NULL, peer, target.addr, to.key, FI_UINT64,
				     FI_SUM, &requests[4]));
	}
	POST(node, fi_tinject(ep, words, 8, peer, 2));
	POST(node, fi_inject_write(ep, words, 8, peer, to.address + 16, to.key));
	POST(node, fi_inject_atomic(ep, words, 1, peer, target.addr, to.key, FI_UINT64, FI_SUM));
	POLL_UNTIL(node, fi_cntr_read(node->counters[COUNTER_SEND]) == 2);
	POLL_UNTIL(node, fi_cntr_read(node->counters[COUNTER_RECV]) == 1);
	POLL_UNTIL(node, fi_cntr_read(node->counters[COUNTER_READ]) == 1);
	POLL_UNTIL(node, fi_cntr_read(node->counters[COUNTER_WRITE]) == 4);
	node_settle(node);
	for (enum operation operation = 0; operation < OPERATIONS; operation++)
		CHECK_THAT(requests[operation].done ==
				   (operation == TAGGED_RECEIVE ? receives : transmits),
			   "operation %d wrote %d entries", operation, requests[operation].done);
	CHECK_EQ(node->events_added, 0);
}

#define COUNTED .ranks = 1, .node.caps = EVERYTHING, .node.counters = true

JOB(completions, all_are_reported_by_default, COUNTED)
{
	expect_entries(node, false, 0, true, true);
	expect_entries(node, true, 0, true, true);
	expect_entries(node, true, FI_INJECT, true, true);
}

JOB(completions, selective, COUNTED, .node.selective = true)
{
	expect_entries(node, false, 0, false, false);
	expect_entries(node, true, 0, false, false);
	expect_entries(node, true, FI_COMPLETION, true, true);
	expect_entries(node, true, FI_COMPLETION | FI_INJECT, true, true);
}

JOB(completions, selective_with_default_flags, COUNTED, .node.selective = true,
    .node.tx_flags = FI_COMPLETION)
{
	uint64_t flags = FI_TRANSMIT;

	expect_entries(node, false, 0, true, false);
	expect_entries(node, true, 0, false, false);
	CALL(fi_control(&node->ep->fid, FI_GETOPSFLAG, &flags));
	CHECK(flags & FI_COMPLETION);
	CALL(fi_control(&node->ep->fid, FI_SETOPSFLAG, &(uint64_t){ FI_TRANSMIT }));
	CALL(fi_control(&node->ep->fid, FI_SETOPSFLAG, &(uint64_t){ FI_RECV | FI_COMPLETION }));
	expect_entries(node, false, 0, false, true);
}

JOB(completions, errors_are_never_suppressed, COUNTED, .node.selective = true)
{
	struct request request = { 0 };
	char byte;

	POST(node, fi_trecv(node->ep, &byte, 1, NULL, FI_ADDR_UNSPEC, 1, 0, &request));
	SEND(node, node->peer, SMALL, 1);
	AWAIT_ERROR(node, &request, FI_ETRUNC);
	CHECK_EQ(fi_cntr_readerr(node->counters[COUNTER_RECV]), 1);
	CHECK_EQ(fi_cntr_read(node->counters[COUNTER_RECV]), 0);
}

JOB(counters, count_each_operation_once_in_its_class, .node.caps = EVERYTHING,
    .node.counters = true, .paths = ALL_PATHS)
{
	uint8_t *bytes = node_buffer(node, LARGE);
	struct window to = window_of(
		!job_rank, node_register(node, node_buffer(node, LARGE), LARGE, REMOTE_ACCESS));
	uint64_t rounds = 0, word = 0, old;
	struct request request;

	for (int use = 0; use < WARM_USES / 3; use++)
		FOR_EACH_SIZE(size) {
			EXCHANGE(node, node->peer);
			COMPLETE(node, &request,
				 post_write(node, node->peer, bytes, size, to, 0, &request));
			COMPLETE(node, &request,
				 post_read(node, node->peer, bytes, size, to, 0, &request));
			COMPLETE(node, &request,
				 fi_atomic(node->ep, &word, 1, NULL, node->peer, to.address, to.key,
					   FI_UINT64, FI_SUM, &request));
			COMPLETE(node, &request,
				 fi_fetch_atomic(node->ep, &word, 1, NULL, &old, NULL, node->peer,
						 to.address, to.key, FI_UINT64, FI_SUM, &request));
			COMPLETE(node, &request,
				 fi_compare_atomic(node->ep, &word, 1, NULL, &word, NULL, &old,
						   NULL, node->peer, to.address, to.key, FI_UINT64,
						   FI_CSWAP, &request));
			rounds++;
		}
	BARRIER(node);
	CHECK_EQ(fi_cntr_read(node->counters[COUNTER_SEND]), 3 * rounds);
	CHECK_EQ(fi_cntr_read(node->counters[COUNTER_RECV]), 3 * rounds);
	CHECK_EQ(fi_cntr_read(node->counters[COUNTER_WRITE]), 2 * rounds);
	CHECK_EQ(fi_cntr_read(node->counters[COUNTER_READ]), 3 * rounds);
}

JOB(counters, set_and_add, COUNTED)
{
	struct fid_cntr *counter = node->counters[COUNTER_SEND];

	CALL(fi_cntr_set(counter, 1ULL << 40));
	CALL(fi_cntr_add(counter, 2));
	CALL(fi_cntr_seterr(counter, 7));
	CALL(fi_cntr_adderr(counter, 1));
	SEND(node, node->peer, SMALL, 1);
	CHECK_EQ(fi_cntr_read(counter), (1ULL << 40) + 3);
	CHECK_EQ(fi_cntr_readerr(counter), 8);
}

/* OpenSHMEM binds its counters late, and takes a counted write to be visible at the target. */
JOB(counters, bound_late_count_visible_writes, .node.caps = FI_RMA, .paths = ALL_PATHS,
    .weft_only = true)
{
	struct region *region = node_register(node, node_buffer(node, SMALL), SMALL, REMOTE_ACCESS);
	struct window to = window_of(1, region);
	struct fid_cntr **counter = &node->counters[COUNTER_WRITE];

	CALL(fi_cntr_open(node->domain, &(struct fi_cntr_attr){ 0 }, counter, NULL));
	CALL(fi_ep_bind(node->ep, &(*counter)->fid, FI_WRITE));
	for (uint64_t value = 1; value <= WARM_USES; value++) {
		if (job_rank == 0) {
			POST(node,
			     fi_inject_write(node->ep, &value, 8, node->peer, to.address, to.key));
			QUIETLY_UNTIL(fi_cntr_read(*counter) == value);
		}
		QUIET_BARRIER();
		CHECK(job_rank == 0 || !memcmp(region->bytes, &value, 8));
		QUIET_BARRIER();
	}
}
