/*
 * A second queue pair for a link whose device never gives up on a silent peer. The link's own
 * cannot tell a dead host from a stopped process without free receive buffers: either way,
 * nothing completes. This one carries only writes, which need no buffer. They fill a packet, so
 * that a path which drops large packets counts as silent too. Each end's first pulse tells the
 * other its key, and until then the other's writes are empty.
 */
#ifndef WEFT_VERBS_PULSE_H
#define WEFT_VERBS_PULSE_H

#include "verbs/adapter.h"

/* The page that a domain's pulses are sent from, and its peers' are written to. Nobody reads it. */
struct verbs_pulse_page {
	struct ibv_mr *source;
	struct ibv_mr *target; /* at address 0, so that its key is all that a peer needs */
};

/* Zero while there is none. */
struct verbs_pulse {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	uint32_t peer_key;
	bool has_peer_key;
	bool has_sent_key;
	bool under_way;
};

bool weft_verbs_open_pulse_page(struct verbs_pulse_page *page, struct verbs_adapter *adapter);
void weft_verbs_close_pulse_page(struct verbs_pulse_page *page, struct verbs_adapter *adapter);

int weft_verbs_open_pulse(struct verbs_pulse *pulse, struct verbs_adapter *adapter,
			  verbs_events *events);
/* Once its queue pair has been started. */
int weft_verbs_await_pulse_key(struct verbs_pulse *pulse);
void weft_verbs_close_pulse(struct verbs_pulse *pulse);

/* Does nothing if one is under way. */
void weft_verbs_send_pulse(struct verbs_pulse *pulse, const struct verbs_pulse_page *page);
/* True once for each pulse that the peer's device has answered. */
bool weft_verbs_pulse_returned(struct verbs_pulse *pulse);

#endif
