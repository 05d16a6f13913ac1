/*
 * What an endpoint owes a peer: answers, control packets and pulled payloads. Nothing holds
 * these back but the link, so two peers that wait for each other always get on.
 */
#ifndef WEFT_CONNECTION_OUTBOX_H
#define WEFT_CONNECTION_OUTBOX_H

#include "core/connection/order.h"

struct weft_parcel {
	struct weft_list entry;
	/* Sends what the link has room for, and returns true when nothing is left. */
	bool (*send)(struct weft_peer *peer, struct weft_parcel *parcel);
	bool allocated; /* the parcel starts a block that the outbox frees */
};

void weft_outbox_queue_copy(struct weft_peer *peer, uint16_t kind, const void *bytes, size_t length,
			    unsigned flags);
void weft_outbox_add(struct weft_peer *peer, struct weft_parcel *parcel);
/* Returns whether anything went. */
bool weft_outbox_flush(struct weft_peer *peer);
void weft_outbox_discard(struct weft_peer *peer);

/* Reserves a packet for as much of `remaining` bytes as suits the link, and says how much. */
void *weft_outbox_reserve_piece(struct weft_peer *peer, size_t remaining, size_t *length);

weft_inline void weft_peer_commit(struct weft_peer *peer, uint16_t kind, size_t length,
				  unsigned flags)
{
	weft_order_note(peer, kind);
	peer->link->transport->commit(peer->link, kind, length, flags);
}

/* Sends now, or queues a copy. A WEFT_RESULT may exceed a packet. */
weft_inline void weft_outbox_send(struct weft_peer *peer, uint16_t kind, const void *bytes,
				  size_t length, unsigned flags)
{
	struct weft_link *link = peer->link;
	void *packet = NULL;

	if (weft_likely(peer->state == WEFT_LINKED && weft_list_empty(&peer->outbox.items) &&
			length <= link->packet_limit))
		packet = weft_link_reserve(link, length);
	if (weft_unlikely(!packet)) {
		weft_outbox_queue_copy(peer, kind, bytes, length, flags);
		return;
	}
	weft_copy_bytes(packet, bytes, length);
	weft_peer_commit(peer, kind, length, flags);
}

weft_inline void weft_outbox_send_word(struct weft_peer *peer, uint16_t kind, uint64_t word,
				       unsigned flags)
{
	weft_outbox_send(peer, kind, &word, sizeof(word), flags);
}

/* One acknowledgement covers all the requests that a poll delivers. */
weft_inline void weft_outbox_owe_ack(struct weft_peer *peer)
{
	if (!peer->outbox.acks_owed++)
		weft_peer_mark_busy(peer);
}

/* Precedes any other answer, to keep answers in order. */
weft_inline void weft_outbox_send_acks(struct weft_peer *peer)
{
	uint64_t count = peer->outbox.acks_owed;

	peer->outbox.acks_owed = 0;
	if (count)
		weft_outbox_send_word(peer, WEFT_ACK, count, WEFT_PACKET_PLAIN);
}

#endif
