/* The sender's side of eager messages, whose payload goes at once, in packets. */
#ifndef WEFT_MESSAGE_SEND_H
#define WEFT_MESSAGE_SEND_H

#include "core/connection/operation.h"

/* Whether a send that need not be delivered waits for the link to say that it has arrived. */
weft_inline bool weft_send_needs_confirmation(const struct weft_link *link, uint64_t flags)
{
	return !link->durable && (!(flags & (WEFT_INJECT_CALL | FI_INJECT_COMPLETE)) ||
				  (flags & FI_TRANSMIT_COMPLETE));
}

/* Commits a message's last packet. Returns the list on which its send waits, or NULL. */
weft_inline struct weft_list *weft_send_commit(struct weft_connection *connection,
					       struct weft_tx *tx, uint64_t flags, uint16_t kind,
					       size_t size)
{
	if (flags & FI_DELIVERY_COMPLETE) {
		weft_connection_commit(connection, kind, size, WEFT_PACKET_URGENT);
		return &connection->requests.awaiting;
	}
	if (weft_send_needs_confirmation(connection->link, flags)) {
		weft_connection_commit(connection, kind, size,
				       WEFT_PACKET_ORDINARY | WEFT_PACKET_CONFIRM);
		return &connection->sends.confirming;
	}
	if (!connection->link->durable && (flags & WEFT_INJECT_CALL)) {
		connection->sends.injector = tx;
		connection->sends.injected_flags = flags;
		connection->sends.unconfirmed_injects++;
	}
	weft_connection_commit(connection, kind, size, WEFT_PACKET_ORDINARY);
	return NULL;
}

/* Returns false if the link has no room. Otherwise the operation, on no list, has been taken. */
bool weft_send_start(struct weft_operation *operation);
/* Follow the upcalls `confirmed` and `established`. */
void weft_send_confirmed(struct weft_connection *connection);
void weft_send_all_confirmed(struct weft_connection *connection);
/* For a link that has ended, and of whose packets the peer may lack the last `lost_packets`. */
void weft_send_abandon(struct weft_connection *connection, size_t lost_packets,
		       struct weft_list *failed);

#endif
