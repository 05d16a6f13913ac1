/* Sends a message that is in one piece and fits in one packet, if nothing is queued before it. */
#ifndef WEFT_FAST_SEND_H
#define WEFT_FAST_SEND_H

#include "core/message/send.h"
#include "fast/fast.h"

/* Flags that rule out completing a send as soon as its packet has gone. */
#define WEFT_SEND_SLOW_FLAGS                                                                       \
	(FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE | FI_COMMIT_COMPLETE | FI_FENCE | FI_TRIGGER)

/* Callers inline it, so that it never lies in memory. */
struct weft_send_call {
	const void *payload;
	size_t length;
	fi_addr_t address;
	struct weft_message_header header;
	void *context;
	uint64_t flags;
};

/* Returns the link that it has written to, for the caller to alert, or NULL. */
weft_inline struct weft_ring_link *weft_fast_write_message(struct weft_tx *tx,
							   struct weft_send_call call)
{
	struct weft_connection *connection = weft_fast_route(tx->endpoint, call.address);
	size_t size = sizeof(call.header) + call.length;
	struct weft_message_header *header;
	struct weft_ring_link *rings;

	if (weft_unlikely(!connection || !connection->inline_link ||
			  (call.flags & WEFT_SEND_SLOW_FLAGS)))
		return NULL;
	rings = weft_ring_link_of(connection->inline_link);
	if (weft_unlikely(call.length > WEFT_INJECT_LIMIT &&
			  ((call.flags & FI_INJECT) || call.length > rings->link.eager_limit ||
			   size > rings->link.packet_limit ||
			   weft_ring_link_gains_by_pieces(rings, call.length))))
		return NULL;
	if (weft_unlikely(!weft_ring_has_room(&rings->writer, size) ||
			  !weft_tx_can_report(tx, call.flags)))
		return NULL;
	weft_order_note(connection, WEFT_MESSAGE);
	header = weft_ring_next_record(&rings->writer);
	weft_nontemporal_copy(&rings->trials, header + 1, call.payload, call.length);
	header->tag = call.header.tag;
	if (call.flags & FI_REMOTE_CQ_DATA)
		header->data = call.header.data;
	weft_ring_publish(&rings->writer, weft_kind_of(WEFT_MESSAGE, call.flags, 0), size);
	return rings;
}

/* Leaves the lock. */
static weft_noinline void weft_fast_finish_send(struct weft_tx *tx, struct weft_ring_link *rings,
						struct weft_bias *bias, void *context,
						uint64_t flags)
{
	if (weft_ring_link_needs_alert(rings, WEFT_PACKET_ORDINARY))
		weft_ring_link_alert(rings, WEFT_PACKET_ORDINARY);
	weft_tx_succeed(tx, flags, context);
	weft_lock_leave(&tx->domain->lock, bias);
}

/* For a payload within a line. No value lives across a call here, so no register is saved. */
weft_inline bool weft_fast_send_line(struct weft_tx *tx, struct weft_send_call call)
{
	struct weft_bias *bias = weft_likely(call.length <= WEFT_LINE_PAYLOAD)
					 ? weft_lock_enter_biased(&tx->domain->lock)
					 : NULL;
	struct weft_ring_link *rings;

	if (weft_unlikely(!bias))
		return false;
	rings = weft_fast_write_message(tx, call);
	if (weft_unlikely(rings && (weft_ring_link_needs_alert(rings, WEFT_PACKET_ORDINARY) ||
				    !weft_tx_succeeds_inline(tx, call.flags)))) {
		weft_fast_finish_send(tx, rings, bias, call.context, call.flags);
		return true;
	}
	if (weft_likely(rings))
		weft_tx_succeed_inline(tx, call.flags, call.context);
	weft_lock_leave_biased(bias);
	return rings;
}

/* For a short message on a link that is not `inlined`. */
weft_inline bool weft_fast_send_packet(struct weft_tx *tx, struct weft_send_call call)
{
	struct weft_connection *connection = weft_fast_route(tx->endpoint, call.address);
	size_t size = sizeof(call.header) + call.length;
	struct weft_message_header *header;
	struct weft_operation *operation;
	struct weft_list *waits;

	if (!connection || connection->state != WEFT_LINKED || connection->link->inlined ||
	    !weft_connection_is_clear(connection) || call.length > WEFT_INJECT_LIMIT ||
	    (call.flags & WEFT_SEND_SLOW_FLAGS) || !weft_tx_can_report(tx, call.flags) ||
	    (weft_send_needs_confirmation(connection->link, call.flags) && !weft_tx_has_room(tx)))
		return false;
	header = weft_link_reserve(connection->link, size);
	if (!header)
		return false;
	*header = call.header;
	weft_copy_bytes(header + 1, call.payload, call.length);
	waits = weft_send_commit(connection, tx, call.flags,
				 weft_kind_of(WEFT_MESSAGE, call.flags, 0), size);
	if (!waits) {
		weft_tx_succeed(tx, call.flags, call.context);
		return true;
	}
	operation = weft_operation_new(tx, connection, call.flags, call.context);
	weft_operation_admit(operation);
	weft_list_append(waits, &operation->entry);
	return true;
}

/* For any length and link, under the lock. Leaves that if it has sent the message. */
weft_inline bool weft_fast_send(struct weft_tx *tx, struct weft_bias *bias,
				struct weft_send_call call)
{
	struct weft_ring_link *rings = weft_fast_write_message(tx, call);

	if (rings)
		weft_fast_finish_send(tx, rings, bias, call.context, call.flags);
	else if (weft_fast_send_packet(tx, call))
		weft_lock_leave(&tx->domain->lock, bias);
	else
		return false;
	return true;
}

#endif
