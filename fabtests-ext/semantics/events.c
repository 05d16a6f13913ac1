/* What a target learns of remote access, and operations that a counter sets off. */
#include "../harness/harness.h"

#include <rdma/fi_trigger.h>

#define EVERYTHING (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC)
#define EVENTS .node.caps = EVERYTHING | FI_RMA_EVENT, .paths = ALL_PATHS
#define TRIGGERS .node.caps = EVERYTHING | FI_TRIGGER, .node.counters = true

JOB(events, endpoint_counters, EVENTS, .node.counters = true)
{
	uint8_t *bytes = node_buffer(node, LARGE);
	struct window to = window_of(1, node_register(node, bytes, LARGE, REMOTE_ACCESS));
	uint64_t rounds = 0, zero = 0, old;
	struct request request;

	for (int use = 0; use < WARM_USES / 3; use++)
		FOR_EACH_SIZE(size) {
			rounds++;
			if (job_rank == 0) {
				FILL(bytes, size, rounds);
				COMPLETE(
					node, &request,
					post_write(node, node->peer, bytes, size, to, 0, &request));
			} else {
				POLL_UNTIL(node,
					   fi_cntr_read(node->counters[COUNTER_REMOTE_WRITE]) ==
						   2 * rounds - 1);
				CHECK_DATA(bytes, size, rounds);
			}
			BARRIER(node);
			if (job_rank == 0) {
				COMPLETE(node, &request,
					 post_read(node, node->peer, bytes, size, to, 0, &request));
				COMPLETE(node, &request,
					 fi_atomic(node->ep, &zero, 1, NULL, node->peer, to.address,
						   to.key, FI_UINT64, FI_SUM, &request));
				COMPLETE(node, &request,
					 fi_fetch_atomic(node->ep, &zero, 1, NULL, &old, NULL,
							 node->peer, to.address, to.key, FI_UINT64,
							 FI_SUM, &request));
			} else {
				POLL_UNTIL(node,
					   fi_cntr_read(node->counters[COUNTER_REMOTE_READ]) ==
						   2 * rounds);
				POLL_UNTIL(node,
					   fi_cntr_read(node->counters[COUNTER_REMOTE_WRITE]) ==
						   2 * rounds);
			}
			BARRIER(node);
		}
}

JOB(events, region_counters, EVENTS, .node.wait = FI_WAIT_UNSPEC)
{
	uint8_t *bytes = node_buffer(node, 2 * LARGE);
	struct region *counted = node_register(node, bytes, LARGE, REMOTE_ACCESS);
	struct region *other = node_register(node, bytes + LARGE, LARGE, REMOTE_ACCESS);
	struct window to, elsewhere;
	struct fid_cntr *counter;
	struct request request;
	uint64_t writes = 0;

	CALL(fi_cntr_open(node->domain, &(struct fi_cntr_attr){ .wait_obj = FI_WAIT_UNSPEC },
			  &counter, NULL));
	CALL(fi_mr_bind(counted->mr, &counter->fid, FI_REMOTE_WRITE));
	to = window_of(1, counted);
	elsewhere = window_of(1, other);
	for (int use = 0; use < WARM_USES / 3; use++)
		FOR_EACH_SIZE(size) {
			writes++;
			if (job_rank == 0) {
				COMPLETE(node, &request,
					 post_read(node, node->peer, bytes, size, to, 0, &request));
				FILL(bytes, size, writes);
				COMPLETE(node, &request,
					 post_write(node, node->peer, bytes, size, elsewhere, 0,
						    &request));
				COMPLETE(
					node, &request,
					post_write(node, node->peer, bytes, size, to, 0, &request));
			} else {
				CALL(fi_cntr_wait(counter, writes, -1));
				CHECK_DATA(bytes, size, writes);
				CHECK_EQ(fi_cntr_read(counter), writes);
			}
			BARRIER(node);
		}
	region_close(counted);
	CALL(fi_close(&counter->fid));
}

JOB(events, remote_data_of_an_atomic, .node.caps = EVERYTHING | FI_SOURCE, .paths = ALL_PATHS,
    .weft_only = true)
{
	uint64_t *sum = memset(node_buffer(node, 8), 0, 8), one = 1;
	struct window to = window_of(1, node_register(node, sum, 8, REMOTE_ACCESS));
	struct request request;

	for (uint64_t use = 1; use <= WARM_USES; use++) {
		struct fi_msg_atomic message = { &(struct fi_ioc){ &one, 1 },
						 NULL,
						 1,
						 node->peer,
						 &(struct fi_rma_ioc){ to.address, 1, to.key },
						 1,
						 FI_UINT64,
						 FI_SUM,
						 &request,
						 use };

		if (job_rank == 0) {
			COMPLETE(node, &request,
				 fi_atomicmsg(node->ep, &message, FI_REMOTE_CQ_DATA));
		} else {
			struct completion event = (HERE(), node_event(node));

			CHECK(event.entry.data == use && *sum == use && event.source == node->peer);
			CHECK_EQ(event.entry.flags & ~FI_COMPLETION,
				 FI_ATOMIC | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
		}
		BARRIER(node);
	}
}

/* The trigger takes the place of the request's context. */
static struct request *arm(struct request *request, struct fid_cntr *counter, size_t threshold)
{
	struct fi_triggered_context2 trigger = { .event_type = FI_TRIGGER_THRESHOLD,
						 .trigger.threshold = { counter, threshold } };

	*request = (struct request){ 0 };
	memcpy(&request->context, &trigger, sizeof(request->context));
	return request;
}

JOB(triggers, fire_in_order_of_threshold, TRIGGERS, .ranks = 1)
{
	static const size_t thresholds[] = { 5, 2, 9, 2, 3, 0 }, order[] = { 5, 1, 3, 4, 0 };
	struct fid_cntr *counter = node->counters[COUNTER_READ];
	struct request requests[COUNT_OF(thresholds)], receive;

	for (size_t index = 0; index < COUNT_OF(thresholds); index++)
		POST(node, post_tagged(node, node->peer, NULL, 0, index, FI_TRIGGER,
				       arm(&requests[index], counter, thresholds[index])));
	AWAIT(node, &requests[5]);
	CALL(fi_cntr_add(counter, 1));
	node_settle(node);
	CHECK_EQ(fi_cntr_read(node->counters[COUNTER_SEND]), 1);
	CALL(fi_cntr_add(counter, 7));
	for (size_t index = 0; index < COUNT_OF(order); index++) {
		COMPLETE(node, &receive,
			 fi_trecv(node->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, 0, ~0ULL, &receive));
		CHECK_EQ(receive.completion.entry.tag, order[index]);
		AWAIT(node, &requests[order[index]]);
	}
	CHECK(!requests[2].done);
	if (provider_is_weft()) {
		CALL(fi_cancel(&node->ep->fid, &requests[2]));
		AWAIT_ERROR(node, &requests[2], FI_ECANCELED);
	}
	CALL(fi_cntr_set(counter, 9));
	POLL_UNTIL(node, requests[2].done);
}

/* Rank 1 only arms the chain: a receive sets off a write of its data, and that a message. */
JOB(triggers, relay_with_no_call, TRIGGERS, .node.progress = FI_PROGRESS_AUTO, .paths = ALL_PATHS)
{
	uint8_t *bytes = node_buffer(node, LARGE);
	struct window to = window_of(0, node_register(node, bytes, LARGE, REMOTE_ACCESS));
	struct request requests[3];
	size_t rounds = 0;

	FOR_EACH_SIZE(size) {
		rounds++;
		if (job_rank == 1) {
			POST(node,
			     post_tagged(node, node->peer, NULL, 0, 1, FI_TRIGGER,
					 arm(&requests[2], node->counters[COUNTER_WRITE], rounds)));
			POST(node,
			     post_write(node, node->peer, bytes, size, to,
					FI_TRIGGER | FI_DELIVERY_COMPLETE,
					arm(&requests[1], node->counters[COUNTER_RECV], rounds)));
			requests[0] = (struct request){ 0 };
			POST(node,
			     post_receive(node, node->peer, bytes, size, size, 0, &requests[0]));
		}
		QUIET_BARRIER();
		if (job_rank == 0) {
			SEND(node, node->peer, size, size);
			RECEIVE(node, node->peer, 0, 1);
			CHECK_DATA(bytes, size, size);
		}
		QUIET_BARRIER();
		for (int index = 0; job_rank == 1 && index < 3; index++)
			AWAIT(node, &requests[index]);
	}
}

JOB(triggers, atomics_reads_and_receives, TRIGGERS, .ranks = 1, .weft_only = true)
{
	uint64_t *word = memset(node_buffer(node, 8), 0, 8), five = 5, old = 9, copy = 9, got = 9;
	struct window to = node_register(node, word, 8, REMOTE_ACCESS)->window;
	struct request requests[4];
	struct fi_msg_atomic add = { &(struct fi_ioc){ &five, 1 },
				     NULL,
				     1,
				     node->peer,
				     &(struct fi_rma_ioc){ to.address, 1, to.key },
				     1,
				     FI_UINT64,
				     FI_SUM,
				     arm(&requests[0], node->counters[COUNTER_SEND], 1),
				     0 };
	struct fid_cntr *reads = node->counters[COUNTER_READ];

	POST(node,
	     fi_fetch_atomicmsg(node->ep, &add, &(struct fi_ioc){ &old, 1 }, NULL, 1, FI_TRIGGER));
	POST(node,
	     post_read(node, node->peer, &copy, 8, to, FI_TRIGGER, arm(&requests[1], reads, 1)));
	POST(node,
	     post_receive(node, node->peer, &got, 8, 1, FI_TRIGGER, arm(&requests[2], reads, 2)));
	/* Closing the endpoint must drop an operation that never fires. */
	POST(node,
	     post_read(node, node->peer, &copy, 8, to, FI_TRIGGER, arm(&requests[3], reads, 99)));
	node_settle(node);
	CHECK_EQ(*word, 0);
	POST(node, fi_tinject(node->ep, &five, 8, node->peer, 1));
	AWAIT(node, &requests[2]);
	CHECK(requests[0].done && requests[1].done && old == 0 && copy == 5 && got == 5);
	node_close_endpoint(node);
	CALL(fi_cntr_set(reads, 99));
	CHECK_EQ(node_poll(node), 0);
}
