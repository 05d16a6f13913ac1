/* A posted receive, and how a message that it has matched fills and completes it. */
#ifndef WEFT_MESSAGE_RECEIVE_H
#define WEFT_MESSAGE_RECEIVE_H

#include "core/completion/counter.h"
#include "core/completion/cq.h"
#include "core/connection/connection.h"
#include "core/message/match.h"

/* Marks a receive that moves its own `counter`, and is reported only if its own flags say so. */
#define WEFT_COUNTED_APART (1ULL << 61)

struct weft_receive {
	struct weft_posted posted;
	uint64_t flags; /* FI_MSG or FI_TAGGED, and the flags of the call */
	struct weft_buffer buffer;
	struct weft_counter *counter; /* set only under WEFT_COUNTED_APART */

	/* Of a multi-receive buffer. */
	size_t used;
	size_t filling;   /* messages that have a place in it and are not complete */
	bool retired;     /* it takes no more messages */
	int retire_error; /* and why, if not for want of space */
	const char *retire_why;
};

/* Posted receives and unmatched messages. Several endpoints may share one. */
struct weft_matcher {
	struct weft_match_queue queues[2]; /* untagged, tagged */
	struct weft_domain *domain;
	struct weft_hash claimed;
	size_t least_multi_receive;
	bool peek_missed;
	struct weft_rx *default_rx; /* gets the completions that no message causes; may be NULL */
};

/* What is known of a message before its payload. */
struct weft_envelope {
	struct weft_connection *connection;
	uint64_t tag;
	uint64_t data;
	size_t length;
	uint16_t kind;
};

/* The room that a receive has given to one message. */
struct weft_place {
	struct weft_receive *receive;
	struct weft_buffer buffer;
};

weft_inline struct weft_match_queue *weft_queue_of(struct weft_matcher *matcher, bool tagged)
{
	return &matcher->queues[tagged];
}

weft_inline struct fi_cq_tagged_entry weft_receive_entry(const struct weft_envelope *envelope,
							 void *context, void *buffer)
{
	bool has_data = envelope->kind & WEFT_KIND_HAS_DATA;

	return (struct fi_cq_tagged_entry){
		.op_context = context,
		.flags = FI_RECV | (envelope->kind & WEFT_KIND_TAGGED ? FI_TAGGED : FI_MSG) |
			 (has_data ? FI_REMOTE_CQ_DATA : 0),
		.len = envelope->length,
		.buf = buffer,
		.data = has_data ? envelope->data : 0,
		.tag = envelope->tag,
	};
}

/*
 * Most receives are simple: one copy and one entry complete them, and nothing can go wrong. That
 * takes both of these, of which the first holds for a whole batch.
 */
weft_inline bool weft_rx_is_simple(const struct weft_rx *rx,
				   const struct weft_connection *connection)
{
	return rx->cq && (!rx->source_caps || connection->index != FI_ADDR_NOTAVAIL);
}

weft_inline bool weft_receive_is_simple(const struct weft_rx *rx,
					const struct weft_receive *receive, size_t length)
{
	return !(receive->flags & (FI_MULTI_RECV | WEFT_COUNTED_APART)) &&
	       length <= receive->buffer.parts[0].iov_len && weft_cq_has_room(rx->cq);
}

/* Completes a simple receive that is still posted. weft_rx_announce follows, once for a batch. */
weft_inline void weft_receive_fill_simple(struct weft_rx *rx, struct weft_match_queue *queue,
					  struct weft_pool *pool, struct weft_receive *receive,
					  struct weft_envelope envelope, const void *payload)
{
	void *buffer = receive->buffer.parts[0].iov_base;

	weft_copy_bytes(buffer, payload, envelope.length);
	if (weft_likely((receive->flags | rx->forced_flags) & FI_COMPLETION))
		weft_cq_append(rx->cq,
			       weft_receive_entry(&envelope, receive->posted.context, buffer),
			       rx->source_caps ? envelope.connection->index : FI_ADDR_NOTAVAIL);
	weft_match_remove_receive(queue, &receive->posted);
	weft_pool_put(pool, receive);
}

weft_inline void weft_rx_announce(struct weft_rx *rx, unsigned count)
{
	weft_counter_add(rx->receive_counter, count);
	weft_waiter_signal(&rx->cq->waiter);
}

/*
 * Gives a message its room in a posted receive, and takes the receive off its queue unless it
 * has room for more. Returns whether it did.
 */
bool weft_receive_place(struct weft_matcher *matcher, struct weft_receive *receive, size_t length,
			struct weft_place *place);
/* Reports the message, of which as much as fits is in place, and frees a finished receive. */
void weft_receive_complete(const struct weft_place *place, const struct weft_envelope *envelope,
			   int error, const char *why);
/* Copies as much of the payload as fits, and completes. */
void weft_receive_fill(const struct weft_place *place, const struct weft_envelope *envelope,
		       const void *payload);
/* Reports a message that was peeked at or discarded. */
void weft_receive_report(const struct weft_envelope *envelope, void *context, uint64_t flags);

/* Reports and frees a receive that is on no queue and has no message. */
void weft_receive_fail(struct weft_matcher *matcher, struct weft_receive *receive, int error,
		       const char *why);
/* Ends a posted receive with an error. */
void weft_receive_abort(struct weft_matcher *matcher, struct weft_receive *receive, int error,
			const char *why);
/* Returns the first posted receive for which `visit` is true, or NULL. `visit` may abort it. */
struct weft_receive *weft_receive_find(struct weft_matcher *matcher,
				       bool (*visit)(struct weft_receive *receive, const void *key),
				       const void *key);
struct weft_receive *weft_receive_find_named(struct weft_matcher *matcher,
					     enum weft_posted_name name, const void *value);
void weft_receive_cancel_all(struct weft_matcher *matcher);
void weft_receive_abort_directed(struct weft_connection *connection, int error, const char *why);

#endif
