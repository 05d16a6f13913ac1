/*
 * The rules of ordering, which docs/architecture.md has as a table. Packets keep their order by
 * themselves, so each rule is about data that goes around them: by a mapping, a copy or a
 * rendezvous.
 */
#ifndef WEFT_CONNECTION_ORDER_H
#define WEFT_CONNECTION_ORDER_H

#include "core/connection/connection.h"

/* Takes note of each packet that goes. Whoever awaits an answer awaits all packets before it. */
weft_inline void weft_order_note(struct weft_connection *connection, uint16_t kind)
{
	unsigned type = kind & WEFT_KIND_MASK;
	bool message = type == WEFT_MESSAGE || type == WEFT_START || type == WEFT_RTS;
	bool unanswered = message && !(kind & WEFT_KIND_WANTS_ACK);

	/* A store that changes nothing would still slow a stream of small messages. */
	if ((message || type == WEFT_REQUEST) &&
	    weft_unlikely(connection->order.messages_unanswered != unanswered))
		connection->order.messages_unanswered = unanswered;
}

/* Whether RMA with these flags must not go around the packets that are under way. */
weft_inline bool weft_order_would_overtake(const struct weft_connection *connection, uint64_t flags)
{
	uint64_t orders = flags & FI_FENCE ? WEFT_ORDERS : connection->endpoint->orders;
	uint64_t after_requests = WEFT_ORDERS_AFTER_SEND | WEFT_ORDERS_AFTER_RMA |
				  (flags & FI_ATOMIC ? WEFT_ORDERS_AMONG_ATOMICS : 0);

	return ((orders & after_requests) && !weft_list_empty(&connection->requests.awaiting)) ||
	       ((orders & WEFT_ORDERS_AFTER_SEND) && connection->order.messages_unanswered);
}

/*
 * A fenced request can follow unanswered writes at once, since it will be carried out and answered
 * after them. A fenced send has no answer that would order its completion.
 */
static inline bool weft_order_fence_is_clear(const struct weft_connection *connection, bool send)
{
	return !connection->order.unordered && !connection->order.fetching &&
	       weft_list_empty(&connection->sends.rendezvous) &&
	       weft_list_empty(&connection->sends.confirming) &&
	       (!send || weft_list_empty(&connection->requests.awaiting));
}

/* Whether an operation has to let those that have started get further. */
weft_inline bool weft_order_must_wait(const struct weft_connection *connection, uint64_t flags)
{
	bool send = flags & FI_SEND;

	return (weft_unlikely(flags & FI_FENCE) && !weft_order_fence_is_clear(connection, send)) ||
	       (weft_unlikely(connection->order.unordered) &&
		(connection->endpoint->orders & WEFT_ORDERS_AFTER_RMA)) ||
	       (weft_unlikely(connection->order.unplaced) && !send);
}

/* Whether nothing may pass an operation that flow control withholds. */
weft_inline bool weft_order_is_barrier(const struct weft_connection *connection, uint64_t flags)
{
	return (flags & FI_FENCE) || (!(flags & FI_SEND) && connection->endpoint->orders);
}

/* Whether an operation may go ahead of those that are withheld. */
weft_inline bool weft_order_may_pass(const struct weft_connection *connection, uint64_t flags)
{
	return !(flags & (FI_SEND | FI_FENCE)) && !connection->backlog.barriers &&
	       !(connection->endpoint->orders & WEFT_ORDERS_AFTER_SEND);
}

#endif
