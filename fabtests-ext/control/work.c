/* The deferred work queue of a domain. */
#include "../harness/harness.h"

#include <rdma/fi_trigger.h>

#define WORK                                                                                       \
	.weft_only = true, .node.counters = true,                                                  \
	.node.caps = FI_TAGGED | FI_RMA | FI_ATOMIC | FI_TRIGGER

static struct fid_cntr *open_counter(struct node *node)
{
	struct fi_cntr_attr attr = { .wait_obj = FI_WAIT_UNSPEC };
	struct fid_cntr *counter;

	CALL(fi_cntr_open(node->domain, &attr, &counter, NULL));
	return counter;
}

static void queue(struct node *node, struct fi_deferred_work *work)
{
	CALL(fi_control(&node->domain->fid, FI_QUEUE_WORK, work));
}

/* Each step starts when `steps` has counted the one before. */
static struct fi_deferred_work step(struct fid_cntr *steps, int number, enum fi_op_type type,
				    void *operation)
{
	return (struct fi_deferred_work){ .threshold = number,
					  .triggering_cntr = steps,
					  .completion_cntr = steps,
					  .op_type = type,
					  .op.msg = operation };
}

JOB(work, a_chain_runs_while_its_owner_makes_no_call, WORK, .node.progress = FI_PROGRESS_AUTO)
{
	uint64_t *word = memset(node_buffer(node, 8), 0, 8), value = 0, old = 9, five = 5;
	struct window to = window_of(0, node_register(node, word, 8, REMOTE_ACCESS));
	struct request sent = { 0 };
	struct fi_op_tagged receive = { node->ep,
					{ &(struct iovec){ &value, 8 }, NULL, 1, .tag = 1 },
					0 };
	struct fi_op_rma write = { node->ep,
				   { receive.msg.msg_iov, NULL, 1, node->peer,
				     &(struct fi_rma_iov){ to.address, 8, to.key }, 1, NULL, 0 },
				   0 };
	struct fi_op_fetch_atomic add = { node->ep,
					  { &(struct fi_ioc){ &five, 1 }, NULL, 1, node->peer,
					    &(struct fi_rma_ioc){ to.address, 1, to.key }, 1,
					    FI_UINT64, FI_SUM, NULL, 0 },
					  { &(struct fi_ioc){ &old, 1 }, NULL, 1 },
					  0 };
	struct fi_op_tagged send = { node->ep,
				     { &(struct iovec){ &old, 8 }, NULL, 1, node->peer, .tag = 2,
				       .context = &sent },
				     FI_COMPLETION };
	struct fid_cntr *steps = open_counter(node);
	struct fi_deferred_work chain[] = { step(steps, 3, FI_OP_TSEND, &send),
					    step(steps, 2, FI_OP_FETCH_ATOMIC, &add),
					    step(steps, 1, FI_OP_WRITE, &write),
					    step(steps, 0, FI_OP_TRECV, &receive) };

	for (size_t i = 0; job_rank == 1 && i < COUNT_OF(chain); i++)
		queue(node, &chain[i]);
	QUIET_BARRIER();
	if (job_rank == 0) {
		POST(node, fi_tinject(node->ep, &(uint64_t){ 37 }, 8, node->peer, 1));
		COMPLETE(node, &sent, post_receive(node, node->peer, &old, 8, 2, 0, &sent));
		CHECK(old == 37 && *word == 42);
	}
	QUIET_BARRIER();
	if (job_rank == 1) {
		CALL(fi_cntr_wait(steps, 4, -1));
		AWAIT(node, &sent);
		/* Only the step with FI_COMPLETION shows at the endpoint. */
		CHECK_EQ(node->events_added, 0);
		CHECK_EQ(fi_cntr_read(node->counters[COUNTER_SEND]), 1);
		CHECK_EQ(fi_cntr_read(node->counters[COUNTER_RECV]), 0);
		CHECK_EQ(fi_cntr_read(node->counters[COUNTER_WRITE]), 0);
	}
	CALL(fi_close(&steps->fid));
}

JOB(work, counter_operations_can_be_cancelled_and_flushed, WORK, .ranks = 1)
{
	struct fid_cntr *gates[] = { open_counter(node), open_counter(node) };
	struct fid_cntr *total = open_counter(node);
	struct fid *domain = &node->domain->fid;
	struct fi_deferred_work work[5];
	struct fi_op_cntr changes[5];

	for (int i = 0; i < 5; i++) {
		changes[i] = (struct fi_op_cntr){ total, 1 << i };
		work[i] = step(gates[i == 3], i == 4 ? 2 : 1, i ? FI_OP_CNTR_ADD : FI_OP_CNTR_SET,
			       &changes[i]);
		CHECK_EQ(fi_control(domain, FI_QUEUE_WORK, &work[i]), -FI_EINVAL);
		work[i].completion_cntr = NULL;
		queue(node, &work[i]);
	}
	CHECK_EQ(fi_close(&total->fid), -FI_EBUSY);
	CALL(fi_control(domain, FI_CANCEL_WORK, &work[1]));
	CALL(fi_control(domain, FI_FLUSH_WORK, &work[3]));
	CALL(fi_cntr_set(total, 100));
	CALL(fi_cntr_add(gates[0], 1));
	CALL(fi_cntr_add(gates[1], 1));
	CHECK_EQ(fi_cntr_read(total), 1 + 4);
	CHECK_EQ(fi_control(domain, FI_CANCEL_WORK, &work[0]), -FI_ENOENT);
	CALL(fi_control(domain, FI_FLUSH_WORK, NULL));
	CALL(fi_close(&gates[0]->fid));
	CALL(fi_close(&gates[1]->fid));
	CALL(fi_close(&total->fid));
}

JOB(work, errors_are_counted_and_a_close_drops_the_rest, WORK, .ranks = 1)
{
	struct iovec buffer = { node_buffer(node, LARGE), LARGE };
	struct request refused = { 0 };
	struct fi_op_rma write = { node->ep,
				   { &buffer, NULL, 1, node->peer,
				     &(struct fi_rma_iov){ 0, LARGE, 99 }, 1, &refused, 0 },
				   0 };
	struct fi_op_tagged receive = { node->ep, { &buffer, NULL, 1, .tag = 1 }, 0 };
	struct fi_op_tagged send = { node->ep, { &buffer, NULL, 1, node->peer, .tag = 2 }, 0 };
	struct fid_cntr *steps = open_counter(node);
	struct fi_deferred_work work[] = { step(steps, 0, FI_OP_WRITE, &write),
					   step(steps, 1, FI_OP_TRECV, &receive),
					   step(steps, 1, FI_OP_TSEND, &send),
					   step(steps, 9, FI_OP_TRECV, &receive),
					   step(steps, 9, FI_OP_TSEND, &send) };

	for (size_t i = 0; i < COUNT_OF(work); i++)
		queue(node, &work[i]);
	AWAIT_ERROR(node, &refused, FI_ENOKEY);
	node_settle(node);
	CHECK_EQ(fi_control(&node->domain->fid, FI_CANCEL_WORK, &work[1]), -FI_ENOENT);
	node_close_endpoint(node);
	CHECK_EQ(node_poll(node), 0);
	CHECK_EQ(fi_cntr_read(steps), 0);
	CHECK_EQ(fi_cntr_readerr(steps), 1);
	CALL(fi_close(&steps->fid));
}
