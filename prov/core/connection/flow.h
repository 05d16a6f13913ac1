/*
 * The bounds on what an endpoint holds for its application: unmatched messages, unread
 * completions and waiting sends. Each has an account with an allowance.
 *
 * Senders that have used up a receiver's allowance are told to keep their payloads, and then
 * their messages. Only the application can tell whether that deadlocks the job, so a stall is
 * taken for a deadlock if the application goes on polling: pressure.c then raises the allowance.
 */
#ifndef WEFT_CONNECTION_FLOW_H
#define WEFT_CONNECTION_FLOW_H

#include "core/connection/operation.h"

/* A queue has up to twice the room that it needs. */
#define WEFT_EVENT_BYTES (2 * sizeof(struct weft_completion))
/* With the copy of an injected payload. */
#define WEFT_SEND_BYTES (sizeof(struct weft_operation) + WEFT_INJECT_LIMIT / 2)

#define WEFT_CEILING_TEXT(what)                                                                    \
	what " has reached FI_WEFT_MEMORY_CEILING, or the memory that is left"
#define WEFT_RECEIVER_AT_CEILING WEFT_CEILING_TEXT("what the receiver holds unmatched or unread")

void weft_flow_init(struct weft_endpoint *endpoint);
/* The allowance from which an account starts, and to which it falls back. */
size_t weft_flow_bound(enum weft_account_kind kind);
size_t weft_flow_least_header_room(void);
size_t weft_flow_used(const struct weft_endpoint *endpoint, enum weft_account_kind kind);

/* Tells the peer what to keep, if that has changed. */
void weft_flow_review_connection(struct weft_connection *connection);
/* Follows a change of an allowance, or of the unread completions. */
void weft_flow_review(struct weft_endpoint *endpoint);
/* Tells the peers that are held back to give up. */
void weft_flow_give_up(struct weft_endpoint *endpoint);
/* Takes what the peer has told us to keep. */
void weft_flow_obey(struct weft_connection *connection, unsigned flow);
/* For a peer whose link is ending. */
void weft_flow_forget(struct weft_connection *connection);

/* Follow a change of the bytes of unmatched messages. */
void weft_flow_charge(struct weft_connection *connection, size_t bytes);
void weft_flow_refund(struct weft_connection *connection, size_t bytes);

/* weft_cq_tidy, for a queue whose reader may have made room for a sender. */
void weft_flow_tidy_queue(struct weft_cq *cq);

/* Whether one more send may wait for its receiver. */
bool weft_flow_admits_send(struct weft_endpoint *endpoint);
/* Returns -FI_EAGAIN, and notes that the application is trying to send. */
int weft_flow_refuse(struct weft_endpoint *endpoint);

/* Whether the payload of a message that has no receive may be fetched. */
weft_inline bool weft_flow_takes_payloads(const struct weft_endpoint *endpoint)
{
	return endpoint->unexpected_bytes + endpoint->header_room <
	       endpoint->accounts[WEFT_ACCOUNT_MESSAGES].allowance;
}

/* The unread entries that count against the account of events. */
weft_inline size_t weft_flow_event_bytes(const struct weft_cq *cq)
{
	size_t unread = cq ? weft_cq_unread(cq) : 0;

	return unread && unread > cq->backlog_limit
		       ? (unread - cq->backlog_limit) * WEFT_EVENT_BYTES
		       : 0;
}

weft_inline bool weft_flow_queue_is_full(const struct weft_rx *rx)
{
	return weft_flow_event_bytes(rx->cq) >=
	       rx->endpoint->accounts[WEFT_ACCOUNT_EVENTS].allowance;
}

/* Follows a completion for which the application has posted nothing of its own. */
weft_inline void weft_flow_after_event(struct weft_connection *connection, const struct weft_rx *rx)
{
	if (weft_unlikely(weft_flow_queue_is_full(rx)))
		weft_flow_review_connection(connection);
}

#endif
