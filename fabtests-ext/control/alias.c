/* Aliases of an endpoint, which differ from it in their default flags. */
#include "../harness/harness.h"

#include <rdma/fi_trigger.h>

#define ALONE .ranks = 1, .weft_only = true

JOB(alias, has_its_own_flags_and_shares_what_is_bound, ALONE, .node.selective = true)
{
	struct fi_cntr_attr attr = { 0 };
	struct request quiet = { 0 }, loud = { 0 };
	struct address own = address_of(&node->ep->fid), alias_name;
	uint64_t flags = FI_TRANSMIT;
	struct fid_cntr **sends = &node->counters[COUNTER_SEND];
	struct fid_ep *alias = NULL;

	CHECK_EQ(fi_ep_alias(node->ep, &alias, FI_TRANSMIT | FI_RECV), -FI_EINVAL);
	CALL(fi_ep_alias(node->ep, &alias, FI_TRANSMIT | FI_COMPLETION));
	CALL(fi_control(&node->ep->fid, FI_GETOPSFLAG, &flags));
	CHECK_EQ(flags, 0);
	alias_name = address_of(&alias->fid);
	CHECK(!memcmp(&own, &alias_name, sizeof(own)));
	CALL(fi_cntr_open(node->domain, &attr, sends, NULL));
	CALL(fi_ep_bind(node->ep, &(*sends)->fid, FI_SEND));

	POST(node, fi_send(node->ep, NULL, 0, NULL, node->peer, &quiet));
	POST(node, fi_send(alias, NULL, 0, NULL, node->peer, &loud));
	AWAIT(node, &loud);
	POLL_UNTIL(node, fi_cntr_read(*sends) == 2);
	CHECK(!quiet.done);
	CHECK_EQ(fi_close(&node->ep->fid), -FI_EBUSY);
	CALL(fi_close(&alias->fid));
}

JOB(alias, a_triggered_send_outlives_it, ALONE, .node.counters = true,
    .node.caps = FI_TAGGED | FI_TRIGGER)
{
	struct fid_cntr *gate = node->counters[COUNTER_READ];
	struct transfer *arrival = start_receive(node, FI_ADDR_UNSPEC, LARGE, 1);
	uint8_t *bytes = node_buffer(node, LARGE);
	struct request requests[2] = { 0 };
	struct fid_ep *alias = NULL;

	CALL(fi_ep_alias(node->ep, &alias, FI_TRANSMIT | FI_TRIGGER));
	for (int i = 0; i < 2; i++) {
		*(struct fi_triggered_context *)&requests[i] =
			(struct fi_triggered_context){ .trigger.threshold = { gate, 1 } };
		POST(node, fi_tsend(alias, bytes, LARGE, NULL, node->peer, i, &requests[i]));
	}
	CALL(fi_close(&alias->fid));
	CALL(fi_cancel(&node->ep->fid, &requests[0]));
	AWAIT_ERROR(node, &requests[0], FI_ECANCELED);
	node_settle(node);
	CHECK(!arrival->request.done);
	FILL(bytes, LARGE, 1);
	CALL(fi_cntr_add(gate, 1));
	FINISH(node, arrival);
	AWAIT(node, &requests[1]);
}
