/* A posted receive, and how a message that it has matched fills and completes it. */
#ifndef WEFT_CORE_RECEIVE_H
#define WEFT_CORE_RECEIVE_H

#include "core/peer.h"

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

/* What is known of a message before its payload. */
struct weft_envelope {
	struct weft_peer *peer;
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

weft_inline struct weft_rx *weft_rx_of(const struct weft_peer *peer, uint16_t kind)
{
	return &peer->endpoint->rx[kind >> WEFT_KIND_CONTEXT_SHIFT];
}

weft_inline struct weft_match_queue *weft_queue_of(struct weft_matcher *matcher, bool tagged)
{
	return &matcher->queues[tagged];
}

weft_inline uint64_t weft_receive_flags(uint16_t kind)
{
	return FI_RECV | (kind & WEFT_KIND_TAGGED ? FI_TAGGED : FI_MSG) |
	       (kind & WEFT_KIND_HAS_DATA ? FI_REMOTE_CQ_DATA : 0);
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
void weft_receive_abort_directed(struct weft_peer *peer, int error, const char *why);

#endif
