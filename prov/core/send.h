/* The sender's side of messages: whole in one packet, or offered for the receiver to fetch. */
#ifndef WEFT_CORE_SEND_H
#define WEFT_CORE_SEND_H

#include "core/operation.h"

/* Flags that rule out completing a send as soon as it is in the ring. */
#define WEFT_SEND_SLOW_FLAGS                                                                       \
	(FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE | FI_COMMIT_COMPLETE | FI_FENCE | FI_TRIGGER)

#define WEFT_PIECES_THRESHOLD 4096

/* The receiver of a lone message is idle, and may as well copy one piece while the next is written.
 */
weft_inline bool weft_send_gains_by_pieces(const struct weft_link *link, size_t length)
{
	return length >= WEFT_PIECES_THRESHOLD && link->ring.lines &&
	       link->ring.sequence == link->ring.sequence_at_reply;
}

/*
 * Puts a message in its peer's ring, if that has room and nothing is queued, and returns the link.
 * The caller alerts the link and completes the send. Returns NULL, having done nothing, otherwise.
 */
weft_inline struct weft_link *weft_send_at_once(struct weft_tx *tx, const void *payload,
						size_t length, fi_addr_t address, uint64_t tag,
						uint64_t data, uint64_t flags)
{
	struct weft_peer *peer = weft_peer_routed(tx->endpoint, address);
	size_t size = sizeof(struct weft_message_header) + length;
	struct weft_message_header *header;
	struct weft_link *link;

	if (weft_unlikely(!peer || (flags & WEFT_SEND_SLOW_FLAGS)))
		return NULL;
	link = peer->clear_link;
	if (weft_unlikely(!link ||
			  (length > WEFT_INJECT_LIMIT &&
			   ((flags & FI_INJECT) || length > link->eager_limit ||
			    size > link->packet_limit || weft_send_gains_by_pieces(link, length)))))
		return NULL;
	if (weft_unlikely(!weft_ring_has_room(&link->ring, size) || !weft_tx_can_report(tx, flags)))
		return NULL;
	if (weft_unlikely(!peer->sends_unacknowledged))
		peer->sends_unacknowledged = true;
	header = weft_ring_next_record(&link->ring);
	weft_filler_copy(&link->filler, header + 1, payload, length);
	header->tag = tag;
	if (flags & FI_REMOTE_CQ_DATA)
		header->data = data;
	weft_ring_publish(&link->ring, weft_kind_of(WEFT_MESSAGE, flags, 0), size);
	return link;
}

/* An fi_inject call on a link without a ring. Returns false, having done nothing, if it must wait.
 */
bool weft_send_injected(struct weft_tx *tx, const void *payload, size_t length, fi_addr_t address,
			struct weft_message_header header, uint64_t flags);

/* Whether the receiver's flow control admits one more message. */
bool weft_send_admitted(const struct weft_operation *operation);
/* Returns false if the link has no room. Otherwise the operation, on no list, has been taken. */
bool weft_send_start(struct weft_operation *operation);
/* Takes an offer back from a peer whose link is ending. */
void weft_send_withdraw(struct weft_operation *operation);
void weft_send_confirmed(struct weft_peer *peer);

int weft_send_on_pull(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);
int weft_send_on_finish(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);
int weft_send_on_flow(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);

#endif
