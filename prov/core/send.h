/* The sender's side of messages: whole in one packet, or offered for the receiver to fetch. */
#ifndef WEFT_CORE_SEND_H
#define WEFT_CORE_SEND_H

#include "core/operation.h"

/* Flags that rule out completing a send as soon as it is in the ring. */
#define WEFT_SEND_SLOW_FLAGS                                                                       \
	(FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE | FI_COMMIT_COMPLETE | FI_FENCE | FI_TRIGGER)

#define WEFT_PIECES_THRESHOLD 4097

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

weft_inline bool weft_send_needs_no_confirmation(uint64_t flags)
{
	return (flags & (WEFT_SILENT | FI_INJECT_COMPLETE)) && !(flags & FI_TRANSMIT_COMPLETE);
}

/* If the link fails with packets in it, their injector must hear of that. */
weft_inline void weft_send_note_unconfirmed(struct weft_peer *peer, struct weft_tx *tx,
					    uint64_t flags)
{
	if (!(flags & WEFT_SILENT))
		return;
	peer->injector = tx;
	peer->injected_flags = flags;
	peer->unconfirmed_injects++;
}

/*
 * The same for a short message on a link without a ring, whose send it also completes or leaves
 * to a confirmation. Returns false if it has done nothing.
 */
weft_inline bool weft_send_in_packet(struct weft_tx *tx, const void *payload, size_t length,
				     fi_addr_t address, struct weft_message_header header,
				     uint64_t flags, void *context)
{
	struct weft_peer *peer = weft_peer_routed(tx->endpoint, address);
	bool confirmed = !weft_send_needs_no_confirmation(flags);
	struct weft_message_header *packet;
	struct weft_operation *operation;
	struct weft_link *link;

	if (!peer || !peer->link || !peer->link->transport->commit || !weft_peer_is_clear(peer) ||
	    length > WEFT_INJECT_LIMIT || (flags & WEFT_SEND_SLOW_FLAGS) ||
	    !weft_tx_can_report(tx, flags) ||
	    (confirmed && (!tx->domain->operations.spare || tx->under_way >= WEFT_QUEUE_SIZE)))
		return false;
	link = peer->link;
	packet = link->transport->reserve(link, sizeof(header) + length);
	if (!packet)
		return false;
	*packet = header;
	weft_copy_bytes(packet + 1, payload, length);
	peer->sends_unacknowledged = true;
	peer->commits++;
	link->transport->commit(link, weft_kind_of(WEFT_MESSAGE, flags, 0), sizeof(header) + length,
				WEFT_PACKET_PLAIN | (confirmed ? WEFT_PACKET_CONFIRM : 0));
	if (!confirmed) {
		weft_send_note_unconfirmed(peer, tx, flags);
		weft_tx_succeed(tx, flags, context);
		return true;
	}
	operation = weft_operation_new(tx, flags, 0, context);
	operation->peer = peer;
	operation->marks.counted = true;
	tx->under_way++;
	weft_list_append(&peer->confirming, &operation->entry);
	return true;
}

/* Returns false if the link has no room. Otherwise the operation, on no list, has been taken. */
bool weft_send_start(struct weft_operation *operation);
/* Takes an offer back from a peer whose link is ending. */
void weft_send_withdraw(struct weft_operation *operation);
void weft_send_confirmed(struct weft_peer *peer);

int weft_send_on_pull(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);
int weft_send_on_finish(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);
int weft_send_on_unmatched(struct weft_peer *peer, uint16_t kind, const void *packet,
			   size_t length);

#endif
