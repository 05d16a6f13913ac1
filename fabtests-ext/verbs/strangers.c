/* A client that uses rdma_cm itself gets no link without the token, and can end only its own. */
#include "rig.h"

#include <endian.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>

/* The wire format, stated apart from the provider's so that a silent change fails here. */
struct raw_address {
	uint16_t version;
	uint16_t port;
	uint32_t id;
	uint64_t token;
	uint32_t host;
	uint32_t flags;
	struct in6_addr ip;
};

struct raw_request {
	struct raw_address source;
	uint64_t token;
	uint32_t id;
	uint32_t terms;
};

struct stranger {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *id;
};

static enum rdma_cm_event_type next_event(struct stranger *stranger)
{
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;

	CHECK(!rdma_get_cm_event(stranger->channel, &event));
	type = event->event;
	rdma_ack_cm_event(event);
	return type;
}

static struct raw_request request_to(const struct raw_address *target)
{
	static uint32_t count;
	struct raw_request request = { *target, target->token, target->id, 16 };

	request.source.id = ++count;
	return request;
}

static enum rdma_cm_event_type call(struct stranger *stranger, const struct raw_address *target,
				    const struct raw_request *request)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(target->port),
				       .sin_addr.s_addr = target->ip.s6_addr32[3] };
	struct ibv_qp_init_attr queue = { .cap = { 1, 16, 1, 1, 0 }, .qp_type = IBV_QPT_RC };
	struct rdma_conn_param parameters = { .private_data = request,
					      .private_data_len = sizeof(*request),
					      .retry_count = 6 };

	stranger->channel = rdma_create_event_channel();
	CHECK(stranger->channel);
	CHECK(!rdma_create_id(stranger->channel, &stranger->id, NULL, RDMA_PS_TCP));
	CHECK(!rdma_resolve_addr(stranger->id, NULL, (struct sockaddr *)&address, 10000));
	CHECK_EQ(next_event(stranger), RDMA_CM_EVENT_ADDR_RESOLVED);
	CHECK(!rdma_resolve_route(stranger->id, 10000));
	CHECK_EQ(next_event(stranger), RDMA_CM_EVENT_ROUTE_RESOLVED);
	CHECK(!rdma_create_qp(stranger->id, NULL, &queue));
	CHECK(!rdma_connect(stranger->id, &parameters));
	return next_event(stranger);
}

static void hang_up(struct stranger *stranger)
{
	rdma_destroy_qp(stranger->id);
	rdma_destroy_id(stranger->id);
	rdma_destroy_event_channel(stranger->channel);
}

static void expect_refusal(const struct raw_address *target, const struct raw_request *request)
{
	struct stranger stranger;

	CHECK_EQ(call(&stranger, target, request), RDMA_CM_EVENT_REJECTED);
	hang_up(&stranger);
}

static void expect_disconnection(const struct raw_address *target, enum ibv_wr_opcode opcode,
				 uint32_t header, uint32_t length)
{
	static uint8_t bytes[32 * KIB];
	struct raw_request request = request_to(target);
	struct ibv_sge memory = { (uintptr_t)bytes, length, 0 };
	struct ibv_send_wr *refused, packet = { .sg_list = &memory,
						.num_sge = length != 0,
						.opcode = opcode,
						.imm_data = htobe32(header) };
	enum rdma_cm_event_type end;
	struct stranger stranger;
	struct ibv_mr *mr;

	job_note("opcode %d, header %#x, %u bytes", opcode, header, length);
	CHECK_EQ(call(&stranger, target, &request), RDMA_CM_EVENT_ESTABLISHED);
	mr = rdma_reg_msgs(stranger.id, bytes, sizeof(bytes));
	CHECK(mr);
	memory.lkey = mr->lkey;
	CHECK(!ibv_post_send(stranger.id->qp, &packet, &refused));
	/* The end is a rejection if the packet overtook the last step of the handshake. */
	end = next_event(&stranger);
	CHECK(end == RDMA_CM_EVENT_DISCONNECTED || end == RDMA_CM_EVENT_REJECTED);
	rdma_dereg_mr(mr);
	hang_up(&stranger);
}

/* Returns the address of rank 0, once the two ranks have a link. */
static struct raw_address start(struct node *node)
{
	struct address mine, all[2];
	struct raw_address target = { 0 };

	rig_open(node);
	mine = address_of(&node->ep->fid);
	node_gather(&mine, sizeof(mine), all);
	/* A name has its flags in the version's high byte, and an IPv4 address after the host. */
	memcpy(&target, &all[0], offsetof(struct raw_address, flags));
	target.version &= UINT8_MAX;
	target.ip.s6_addr16[5] = UINT16_MAX;
	memcpy(&target.ip.s6_addr32[3], &all[0].bytes[offsetof(struct raw_address, flags)], 4);
	EXCHANGE(node, node->peer);
	return target;
}

JOB(strangers, need_the_token_and_the_version, .bare = true)
{
	struct raw_address target = start(node);
	struct raw_request request = request_to(&target);

	if (job_rank) {
		request.token ^= 1;
		expect_refusal(&target, &request);
		request.token = request.id = 0;
		expect_refusal(&target, &request);
		request = request_to(&target);
		request.source.version++;
		expect_refusal(&target, &request);
		expect_refusal(&target, &(struct raw_request){ 0 });
	}
	EXCHANGE(node, node->peer);
	CHECK_EQ(node_stats(node).verbs_links, 1);
}

JOB(strangers, end_only_their_own_link, .bare = true)
{
	struct raw_address target = start(node);

	if (job_rank) {
		/* No header; kinds unknown to core and to the transport; unearned credits. */
		expect_disconnection(&target, IBV_WR_SEND, 0, 64);
		expect_disconnection(&target, IBV_WR_SEND_WITH_IMM, 0x7fff0000, 64);
		expect_disconnection(&target, IBV_WR_SEND_WITH_IMM, 0xffff0000, 0);
		expect_disconnection(&target, IBV_WR_SEND_WITH_IMM, 0xff000001, 0);
		/* Too long for a buffer; a write that takes a buffer; a write with no key. */
		expect_disconnection(&target, IBV_WR_SEND_WITH_IMM, 0, 32 * KIB);
		expect_disconnection(&target, IBV_WR_RDMA_WRITE_WITH_IMM, 0, 0);
		expect_disconnection(&target, IBV_WR_RDMA_WRITE, 0, 64);
	}
	EXCHANGE(node, node->peer);
}
