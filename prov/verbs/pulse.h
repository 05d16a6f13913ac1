/*
 * A second queue pair for a link whose device never gives up on a silent peer. The link's own
 * cannot tell a dead host from a stopped process without free receive buffers: either way,
 * nothing completes. This one carries only empty writes, which need no buffer.
 */
#ifndef WEFT_VERBS_PULSE_H
#define WEFT_VERBS_PULSE_H

#include "verbs/adapter.h"

/* Zero while there is none. */
struct verbs_pulse {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	bool under_way;
};

int weft_verbs_open_pulse(struct verbs_pulse *pulse, struct verbs_adapter *adapter,
			  verbs_events *events);
void weft_verbs_close_pulse(struct verbs_pulse *pulse);

/* Sends an empty write, unless one is under way. */
void weft_verbs_send_pulse(struct verbs_pulse *pulse);
/* True once for each write that the peer's device has answered. */
bool weft_verbs_pulse_returned(struct verbs_pulse *pulse);

#endif
