/* Opens a pulse, with a completion queue of its own that only the tick reads. */
#include "verbs/pulse.h"

#include <errno.h>

int weft_verbs_open_pulse(struct verbs_pulse *pulse, struct verbs_adapter *adapter,
			  verbs_events *events)
{
	struct ibv_cq *cq = ibv_create_cq(adapter->context, 1, events, NULL, 0);
	struct ibv_qp_init_attr attributes = { .qp_context = events,
					       .send_cq = cq,
					       .recv_cq = cq,
					       .cap = { .max_send_wr = 1, .max_send_sge = 1 },
					       .qp_type = IBV_QPT_RC };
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

void weft_verbs_close_pulse(struct verbs_pulse *pulse)
{
	if (pulse->qp)
		ibv_destroy_qp(pulse->qp);
	if (pulse->cq)
		ibv_destroy_cq(pulse->cq);
	*pulse = (struct verbs_pulse){ 0 };
}

void weft_verbs_send_pulse(struct verbs_pulse *pulse)
{
	struct ibv_send_wr request = { .opcode = IBV_WR_RDMA_WRITE,
				       .send_flags = IBV_SEND_SIGNALED };
	struct ibv_send_wr *refused;

	if (!pulse->under_way)
		pulse->under_way = !ibv_post_send(pulse->qp, &request, &refused);
}

bool weft_verbs_pulse_returned(struct verbs_pulse *pulse)
{
	struct ibv_wc completion;

	if (!pulse->under_way || ibv_poll_cq(pulse->cq, 1, &completion) != 1)
		return false;
	pulse->under_way = false;
	return completion.status == IBV_WC_SUCCESS;
}
