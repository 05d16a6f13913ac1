/* Looks for the receive of each message or RTS that arrives. */
#include "core/message/arrival.h"

#include "core/message/unexpected.h"

weft_inline struct weft_receive *receive_of(struct weft_posted *posted)
{
	return posted ? weft_container_of(posted, struct weft_receive, posted) : NULL;
}

struct weft_receive *weft_arrival_find_receive(const struct weft_envelope *envelope)
{
	struct weft_matcher *matcher = weft_rx_of(envelope->connection, envelope->kind)->matcher;

	return receive_of(
		weft_match_find_receive(weft_queue_of(matcher, envelope->kind & WEFT_KIND_TAGGED),
					envelope->tag, envelope->connection));
}

static bool place_in(struct weft_receive *receive, const struct weft_envelope *envelope,
		     struct weft_place *place)
{
	if (receive)
		weft_receive_place(weft_rx_of(envelope->connection, envelope->kind)->matcher,
				   receive, envelope->length, place);
	return receive;
}

/* `receive` is NULL if none takes it. */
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
	weft_arrival_acknowledge(envelope->connection, envelope->kind);
	return 0;
}

int weft_arrival_deliver(const struct weft_envelope *envelope, const void *payload)
{
	return deliver_to(weft_arrival_find_receive(envelope), envelope, payload);
}

int weft_arrival_on_message(struct weft_connection *connection, uint16_t kind, const void *packet,
			    size_t size)
{
	const struct weft_message_header *header = packet;
	struct weft_rx *rx = weft_rx_of(connection, kind);
	struct weft_match_queue *queue = weft_queue_of(rx->matcher, kind & WEFT_KIND_TAGGED);
	size_t length = size - sizeof(*header);
	struct weft_receive *receive;

	if (weft_unlikely(size < sizeof(*header)))
		return WEFT_MALFORMED;
	receive = receive_of(weft_match_find_receive(queue, header->tag, connection));
	if (weft_unlikely(!receive || !weft_rx_is_simple(rx, connection) ||
			  !weft_receive_is_simple(rx, receive, length)))
		return deliver_to(receive,
				  &(struct weft_envelope){ connection, header->tag, header->data,
							   length, kind },
				  header + 1);
	weft_receive_fill_simple(
		rx, queue, &rx->matcher->domain->receives, receive,
		(struct weft_envelope){ connection, header->tag, header->data, length, kind },
		header + 1);
	weft_rx_announce(rx, 1);
	weft_arrival_acknowledge(connection, kind);
	return 0;
}

int weft_arrival_on_rts(struct weft_connection *connection, uint16_t kind, const void *packet,
			size_t length)
{
	struct weft_envelope envelope;
	struct weft_rts rts;
	struct weft_place place;
	int error;

	if (!weft_rts_read(&rts, packet, length))
		return WEFT_MALFORMED;
	envelope = (struct weft_envelope){ connection, rts.header.tag, rts.header.data, rts.length,
					   kind };
	if (place_in(weft_arrival_find_receive(&envelope), &envelope, &place)) {
		weft_rts_accept(&envelope, &rts, &place);
		return 0;
	}
	error = weft_unexpected_add_rts(&envelope, &rts);
	if (!error && rts.ordered)
		weft_outbox_send_word(connection, WEFT_UNMATCHED, rts.id, WEFT_PACKET_URGENT);
	return error;
}
