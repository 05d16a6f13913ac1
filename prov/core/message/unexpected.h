/* Messages that arrived before their receive, and the transfer of a rendezvous into its receive. */
#ifndef WEFT_MESSAGE_UNEXPECTED_H
#define WEFT_MESSAGE_UNEXPECTED_H

#include "core/message/pull.h"
#include "core/message/receive.h"

struct weft_unexpected {
	union {
		struct weft_arrived arrived; /* its source is the peer */
		struct weft_hash_node claim; /* by context; leaves the tag and the source alone */
	};
	uint64_t data;
	uint64_t length : 48;
	uint64_t kind : 16;
	/* The payload of a WEFT_MESSAGE follows, or a struct weft_stored_rts. */
};

_Static_assert(sizeof(struct weft_hash_node) <= offsetof(struct weft_arrived, tag), "see `claim`");

weft_inline struct weft_envelope weft_unexpected_envelope(const struct weft_unexpected *message)
{
	return (struct weft_envelope){ message->arrived.source, message->arrived.tag, message->data,
				       message->length, message->kind };
}

/* Queues a copy of a message, or of an RTS. Returns 0 or -FI_ENOMEM. */
int weft_unexpected_add(const struct weft_envelope *envelope, const void *payload);
int weft_unexpected_add_rts(const struct weft_envelope *envelope, const struct weft_rts *rts);

/* Both take a message that is on no queue, and free it. */
void weft_unexpected_deliver(struct weft_unexpected *message, const struct weft_place *place);
void weft_unexpected_discard(struct weft_unexpected *message);

/* Fetches the payloads of `small` rendezvous, oldest first, while the endpoint's allowance lasts.
 */
void weft_unexpected_fetch_small(struct weft_endpoint *endpoint);

/* Fetches the payload of an RTS into its place, and completes the receive. */
void weft_rts_accept(const struct weft_envelope *envelope, const struct weft_rts *rts,
		     const struct weft_place *place);
/* Whether a payload of the peer's is on its way into a receive of `rx`. */
bool weft_unexpected_fills(const struct weft_connection *connection, const struct weft_rx *rx);

#endif
