/*
 * What an endpoint owes a peer: answers, control packets and pulled payloads. Nothing holds
 * these back but the link, so two peers that wait for each other always get on.
 */
#ifndef WEFT_CONNECTION_OUTBOX_H
#define WEFT_CONNECTION_OUTBOX_H

#include "core/connection/order.h"

struct weft_outbox_item {
	struct weft_list entry;
	/* Sends what the link has room for, and returns true when nothing is left. */
	bool (*send)(struct weft_connection *connection, struct weft_outbox_item *item);
	bool allocated; /* the item starts a block that the outbox frees */
};

void weft_outbox_queue_copy(struct weft_connection *connection, uint16_t kind, const void *bytes,
			    size_t length, unsigned flags);
void weft_outbox_add(struct weft_connection *connection, struct weft_outbox_item *item);
/* Returns whether anything went. */
bool weft_outbox_flush(struct weft_connection *connection);
void weft_outbox_discard(struct weft_connection *connection);

/* Reserves a packet for as much of `remaining` bytes as suits the link, and says how much. */
void *weft_outbox_reserve_piece(struct weft_connection *connection, size_t remaining,
				size_t *length);

weft_inline void weft_connection_commit(struct weft_connection *connection, uint16_t kind,
					size_t length, unsigned flags)
{
	weft_order_note(connection, kind);
	connection->link->transport->commit(connection->link, kind, length, flags);
}

/* Sends now, or queues a copy. A WEFT_RESULT may exceed a packet. */
weft_inline void weft_outbox_send(struct weft_connection *connection, uint16_t kind,
				  const void *bytes, size_t length, unsigned flags)
{
	struct weft_link *link = connection->link;
	void *packet = NULL;

	if (weft_likely(connection->state == WEFT_LINKED &&
			weft_list_empty(&connection->outbox.items) && length <= link->packet_limit))
		packet = weft_link_reserve(link, length);
	if (weft_unlikely(!packet)) {
		weft_outbox_queue_copy(connection, kind, bytes, length, flags);
		return;
	}
	weft_copy_bytes(packet, bytes, length);
	weft_connection_commit(connection, kind, length, flags);
}

weft_inline void weft_outbox_send_word(struct weft_connection *connection, uint16_t kind,
				       uint64_t word, unsigned flags)
{
	weft_outbox_send(connection, kind, &word, sizeof(word), flags);
}

/* One acknowledgement covers all the requests that a poll delivers. */
weft_inline void weft_outbox_owe_ack(struct weft_connection *connection)
{
	if (!connection->outbox.acks_owed++)
		weft_connection_mark_busy(connection);
}

/* Precedes any other answer, to keep answers in order. */
weft_inline void weft_outbox_send_acks(struct weft_connection *connection)
{
	uint64_t count = connection->outbox.acks_owed;

	connection->outbox.acks_owed = 0;
	if (count)
		weft_outbox_send_word(connection, WEFT_ACK, count, WEFT_PACKET_ORDINARY);
}

#endif
