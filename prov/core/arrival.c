/* Three ways in for a message, each more general and slower than the one before. */
#include "core/arrival.h"

#include "core/unexpected.h"

weft_inline struct weft_receive *receive_of(struct weft_posted *posted)
{
	return posted ? weft_container_of(posted, struct weft_receive, posted) : NULL;
}

/* Whether the message is one copy away from a completion that is like any other. */
weft_inline bool fits_plainly(const struct weft_receive *receive, size_t length)
{
	return !(receive->flags & (FI_MULTI_RECV | WEFT_COUNTED_APART)) &&
	       length <= receive->buffer.parts[0].iov_len;
}

weft_inline bool reports_plainly(const struct weft_rx *rx, const struct weft_peer *peer)
{
	return rx->cq && (!rx->source_caps || peer->index != FI_ADDR_NOTAVAIL);
}

weft_inline fi_addr_t plain_source(const struct weft_rx *rx, const struct weft_peer *peer)
{
	return rx->source_caps ? peer->index : FI_ADDR_NOTAVAIL;
}

weft_inline struct fi_cq_tagged_entry plain_entry(const struct weft_receive *receive, uint16_t kind,
						  const struct weft_message_header *header,
						  size_t length)
{
	return (struct fi_cq_tagged_entry){ receive->posted.context,
					    weft_receive_flags(kind),
					    length,
					    receive->buffer.parts[0].iov_base,
					    kind & WEFT_KIND_HAS_DATA ? header->data : 0,
					    header->tag };
}

/*
 * The first way: one-line messages of one kind, each for the oldest receive. Whatever does not
 * change from one to the next is looked at once.
 */
weft_inline unsigned take_lines(struct weft_peer *peer, struct weft_ring_reader *ring,
				uint16_t kind, unsigned most)
{
	struct weft_rx *rx = peer->rx;
	struct weft_cq *cq = rx->cq;
	struct weft_match_queue *queue = weft_queue_of(peer->matcher, kind & WEFT_KIND_TAGGED);
	struct weft_pool *pool = &peer->matcher->domain->receives;
	const char *line = ring->lines + ring->tail;
	uint64_t empty_stamp = weft_stamp(kind, sizeof(struct weft_message_header), ring->sequence);
	unsigned count = 0;

	if (weft_unlikely(!reports_plainly(rx, peer) || !weft_list_empty(&queue->hashed)))
		return 0;
	/* The stamps that follow are found by counting, which must not carry into the length. */
	if (most > 1)
		most = weft_min(most, (uint64_t)~ring->sequence + 1);
	for (; count < most && weft_cq_has_room(cq); count++, line += WEFT_LINE, empty_stamp++) {
		const struct weft_message_header *header = (const void *)(line + WEFT_RING_STAMP);
		uint64_t length = weft_stamp_excess(weft_load_acquire(weft_ring_stamp_at(line, 0)),
						    empty_stamp);
		struct weft_receive *receive =
			weft_list_first(&queue->posted, struct weft_receive, posted.entry);

		if (length > WEFT_LINE_PAYLOAD || weft_list_empty(&queue->posted) ||
		    !weft_pattern_matches(&receive->posted.pattern, header->tag, peer) ||
		    !fits_plainly(receive, length))
			break;
		weft_copy_bytes(receive->buffer.parts[0].iov_base, header + 1, length);
		if (weft_likely((receive->flags | rx->forced_flags) & FI_COMPLETION))
			weft_cq_append(cq, plain_entry(receive, kind, header, length),
				       plain_source(rx, peer));
		weft_list_unlink(&receive->posted.entry);
		weft_pool_put(pool, receive);
	}
	if (!count)
		return 0;
	ring->tail += count * WEFT_LINE;
	ring->sequence += count;
	peer->endpoint->stats.packets_received += count;
	weft_counter_add(rx->receive_counter, count);
	weft_waiter_signal(&cq->waiter);
	return count;
}

unsigned weft_arrival_take_line(struct weft_peer *peer, struct weft_ring_reader *ring,
				uint16_t kind)
{
	return take_lines(peer, ring, kind, 1);
}

unsigned weft_arrival_take_lines(struct weft_peer *peer, struct weft_ring_reader *ring,
				 uint16_t kind, unsigned most)
{
	return take_lines(peer, ring, kind, most);
}

struct weft_receive *weft_arrival_find_receive(const struct weft_envelope *envelope)
{
	struct weft_matcher *matcher = weft_rx_of(envelope->peer, envelope->kind)->matcher;

	return receive_of(
		weft_match_find_receive(weft_queue_of(matcher, envelope->kind & WEFT_KIND_TAGGED),
					envelope->tag, envelope->peer));
}

static bool place_in(struct weft_receive *receive, const struct weft_envelope *envelope,
		     struct weft_place *place)
{
	if (receive)
		weft_receive_place(weft_rx_of(envelope->peer, envelope->kind)->matcher, receive,
				   envelope->length, place);
	return receive;
}

/* The third way: any whole message. `receive` is NULL if none takes it. */
static weft_noinline int deliver_to(struct weft_receive *receive,
				    const struct weft_envelope *envelope, const void *payload)
{
	struct weft_place place;

	if (place_in(receive, envelope, &place)) {
		weft_receive_fill(&place, envelope, payload);
	} else {
		if (weft_unexpected_add(envelope, payload))
			return -FI_ENOMEM;
	}
	weft_arrival_acknowledge(envelope->peer, envelope->kind);
	return 0;
}

int weft_arrival_deliver(const struct weft_envelope *envelope, const void *payload)
{
	return deliver_to(weft_arrival_find_receive(envelope), envelope, payload);
}

/* The second way: a packet that fits a plain receive, wherever in the queue that is. */
int weft_arrival_on_message(struct weft_peer *peer, uint16_t kind, const void *packet, size_t size)
{
	const struct weft_message_header *header = packet;
	struct weft_rx *rx = weft_rx_of(peer, kind);
	struct weft_match_queue *queue = weft_queue_of(rx->matcher, kind & WEFT_KIND_TAGGED);
	size_t length = size - sizeof(*header);
	struct weft_receive *receive;

	if (weft_unlikely(size < sizeof(*header)))
		return WEFT_MALFORMED;
	receive = receive_of(weft_match_find_receive(queue, header->tag, peer));
	if (weft_unlikely(!receive || !fits_plainly(receive, length) || !reports_plainly(rx, peer)))
		return deliver_to(
			receive,
			&(struct weft_envelope){ peer, header->tag,
						 kind & WEFT_KIND_HAS_DATA ? header->data : 0,
						 length, kind },
			header + 1);
	weft_copy_bytes(receive->buffer.parts[0].iov_base, header + 1, length);
	if (weft_likely((receive->flags | rx->forced_flags) & FI_COMPLETION))
		weft_cq_write(rx->cq, plain_entry(receive, kind, header, length),
			      plain_source(rx, peer));
	weft_counter_add(rx->receive_counter, 1);
	weft_match_remove_receive(queue, &receive->posted);
	weft_pool_put(&rx->matcher->domain->receives, receive);
	weft_arrival_acknowledge(peer, kind);
	return 0;
}

int weft_arrival_on_offer(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length)
{
	struct weft_envelope envelope;
	struct weft_offer offer;
	struct weft_place place;
	int error;

	if (!weft_offer_read(&offer, packet, length))
		return WEFT_MALFORMED;
	envelope = (struct weft_envelope){ peer, offer.header.tag, offer.header.data, offer.length,
					   kind };
	if (place_in(weft_arrival_find_receive(&envelope), &envelope, &place)) {
		weft_offer_accept(&envelope, &offer, &place);
		return 0;
	}
	error = weft_unexpected_add_offer(&envelope, &offer);
	if (!error && offer.ordered)
		weft_outbox_send_word(peer, WEFT_UNMATCHED, offer.id, WEFT_PACKET_URGENT);
	return error;
}
