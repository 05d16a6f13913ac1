/* The link's side of matching: a message finds its receive, or joins the unexpected ones. */
#ifndef WEFT_MESSAGE_ARRIVAL_H
#define WEFT_MESSAGE_ARRIVAL_H

#include "core/connection/outbox.h"
#include "core/message/receive.h"

/* The posted receive that would take the message, or NULL. */
struct weft_receive *weft_arrival_find_receive(const struct weft_envelope *envelope);
/* Delivers or queues a whole message, and acknowledges it. */
int weft_arrival_deliver(const struct weft_envelope *envelope, const void *payload);

weft_inline void weft_arrival_acknowledge(struct weft_connection *connection, uint16_t kind)
{
	if (weft_unlikely(kind & WEFT_KIND_WANTS_ACK)) {
		weft_count(&connection->endpoint->domain->urgent_work);
		weft_outbox_owe_ack(connection);
	}
}

int weft_arrival_on_message(struct weft_connection *connection, uint16_t kind, const void *packet,
			    size_t size);
int weft_arrival_on_rts(struct weft_connection *connection, uint16_t kind, const void *packet,
			size_t length);

#endif
