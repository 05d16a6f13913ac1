/* The completion queues, shared receive queue and pinned buffers that a domain's links share. */
#ifndef WEFT_VERBS_QUEUES_H
#define WEFT_VERBS_QUEUES_H

#include "verbs/pulse.h"
#include "verbs/wire.h"

/* Its request's wr_id points back at it. */
struct verbs_receive {
	struct ibv_recv_wr request;
	struct ibv_sge memory;
};

/* VERBS_PACKET_SIZE bytes for an outgoing packet, or for RDMA on memory that is not pinned. */
struct verbs_buffer {
	struct verbs_buffer *next;
	void *bytes;
	uint32_t key;
};

struct verbs_queues {
	struct ibv_cq *receive_cq; /* NULL until the first link */
	struct ibv_cq *send_cq;
	/* Every send request may come back as an error, so each takes room in `send_cq`. */
	unsigned send_room;
	unsigned send_capacity;
	unsigned awaited;  /* signalled requests under way */
	bool sends_matter; /* a copy or a refused packet may depend on their completion */

	struct ibv_recv_wr *spent; /* to be posted again, together */
	unsigned spent_count;
	unsigned repost_batch;
	struct verbs_buffer *spare;

	struct verbs_adapter *adapter;
	struct ibv_comp_channel *channel;
	struct ibv_srq *srq;
	struct verbs_receive *receives;
	unsigned receive_count;
	struct ibv_mr *receive_memory;
	struct verbs_pulse_page pulse_page; /* on Soft-RoCE */
	struct verbs_slab *slabs;
	unsigned buffer_count;
	verbs_events events;
};

/* `queues` is zeroed beforehand, and again by a failure and by closing. */
int weft_verbs_open_queues(struct verbs_queues *queues, struct verbs_adapter *adapter);
void weft_verbs_close_queues(struct verbs_queues *queues);

/* Asks for one event on `channel`. `flags` are those of the transport's `arm`. */
void weft_verbs_arm_queues(struct verbs_queues *queues, unsigned flags);
/* Empties `channel`, and renews the warning that receive buffers are running out. */
void weft_verbs_attend_queues(struct verbs_queues *queues);

void weft_verbs_repost(struct verbs_queues *queues);

/* Adds spare buffers up to the pool's share of the budget, or past it if `pressing`. */
bool weft_verbs_add_buffers(struct verbs_queues *queues, bool pressing);

#endif
