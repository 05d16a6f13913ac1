/* Opens a pulse, with a completion queue of its own that only the tick reads. */
#include "verbs/pulse.h"

#include <errno.h>

#define LARGEST_MTU 4096

enum work {
	PULSE,
	PEER_KEY,
	WORKS,
};

bool weft_verbs_open_pulse_page(struct verbs_pulse_page *page, struct verbs_adapter *adapter)
{
	page->source = weft_verbs_allocate_pinned(&adapter->pins, LARGEST_MTU);
	if (page->source)
		page->target = ibv_reg_mr_iova2(adapter->pd, page->source->addr, LARGEST_MTU, 0,
						IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	return page->target;
}

void weft_verbs_close_pulse_page(struct verbs_pulse_page *page, struct verbs_adapter *adapter)
{
	if (page->target)
		ibv_dereg_mr(page->target);
	if (page->source)
		weft_verbs_free_pinned(&adapter->pins, page->source);
}

int weft_verbs_open_pulse(struct verbs_pulse *pulse, struct verbs_adapter *adapter,
			  verbs_events *events)
{
	struct ibv_cq *cq = ibv_create_cq(adapter->context, WORKS, events, NULL, 0);
	struct ibv_qp_init_attr attributes = {
		.qp_context = events,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1 },
		.qp_type = IBV_QPT_RC
	};
	int error;

	if (!cq)
		return -errno;
	*pulse = (struct verbs_pulse){ .cq = cq, .qp = ibv_create_qp(adapter->pd, &attributes) };
	if (pulse->qp)
		return 0;
	error = -errno;
	weft_verbs_close_pulse(pulse);
	return error;
}

int weft_verbs_await_pulse_key(struct verbs_pulse *pulse)
{
	struct ibv_recv_wr request = { .wr_id = PEER_KEY };
	struct ibv_recv_wr *refused;

	return -ibv_post_recv(pulse->qp, &request, &refused);
}

void weft_verbs_close_pulse(struct verbs_pulse *pulse)
{
	if (pulse->qp)
		ibv_destroy_qp(pulse->qp);
	if (pulse->cq)
		ibv_destroy_cq(pulse->cq);
	*pulse = (struct verbs_pulse){ 0 };
}

void weft_verbs_send_pulse(struct verbs_pulse *pulse, const struct verbs_pulse_page *page)
{
	struct ibv_sge memory = { (uintptr_t)page->source->addr, LARGEST_MTU, page->source->lkey };
	struct ibv_send_wr request = { .wr_id = PULSE,
				       .sg_list = &memory,
				       .num_sge = pulse->has_sent_key && pulse->has_peer_key,
				       .opcode = pulse->has_sent_key ? IBV_WR_RDMA_WRITE
								     : IBV_WR_SEND_WITH_IMM,
				       .send_flags = IBV_SEND_SIGNALED,
				       .imm_data = page->target->rkey,
				       .wr.rdma.rkey = pulse->peer_key };
	struct ibv_send_wr *refused;

	if (pulse->under_way)
		return;
	pulse->under_way = !ibv_post_send(pulse->qp, &request, &refused);
	pulse->has_sent_key |= pulse->under_way;
}

bool weft_verbs_pulse_returned(struct verbs_pulse *pulse)
{
	struct ibv_wc completion;
	bool returned = false;

	while (pulse->under_way && ibv_poll_cq(pulse->cq, 1, &completion) == 1) {
		if (completion.wr_id == PULSE) {
			pulse->under_way = false;
			returned = completion.status == IBV_WC_SUCCESS;
		} else if (completion.status == IBV_WC_SUCCESS) {
			pulse->peer_key = completion.imm_data;
			pulse->has_peer_key = true;
		}
	}
	return returned;
}
