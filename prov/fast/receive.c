/* Takes one-line messages from the ring. What does not change between them is looked at once. */
#include "fast/receive.h"

/* The commonest kind, which as a constant leaves the loop enough registers. */
#define TAGGED (WEFT_MESSAGE | WEFT_KIND_TAGGED)

weft_inline unsigned take_lines(struct weft_link *link, uint16_t kind, unsigned most)
{
	struct weft_ring_reader *ring = &weft_ring_link_of(link)->reader;
	struct weft_connection *connection = link->owner;
	struct weft_rx *rx = connection->rx;
	struct weft_match_queue *queue =
		weft_queue_of(connection->matcher, kind & WEFT_KIND_TAGGED);
	struct weft_pool *pool = &connection->matcher->domain->receives;
	const char *line = ring->lines + ring->tail;
	uint64_t empty_stamp = weft_stamp(kind, sizeof(struct weft_message_header), ring->sequence);
	unsigned count = 0;

	if (weft_unlikely(!weft_rx_is_simple(rx, connection) || !weft_list_empty(&queue->hashed)))
		return 0;
	/* The stamps that follow are found by counting, which must not carry into the length. */
	if (most > 1)
		most = weft_min(most, (uint64_t)~ring->sequence + 1);
	for (; count < most; count++, line += WEFT_LINE, empty_stamp++) {
		const struct weft_message_header *header = (const void *)(line + WEFT_RING_STAMP);
		uint64_t length = weft_stamp_excess(weft_load_acquire(weft_ring_stamp_at(line, 0)),
						    empty_stamp);
		struct weft_receive *receive =
			weft_list_first(&queue->posted, struct weft_receive, posted.entry);

		if (length > WEFT_LINE_PAYLOAD || weft_list_empty(&queue->posted) ||
		    !weft_pattern_matches(&receive->posted.pattern, header->tag, connection) ||
		    !weft_receive_is_simple(rx, receive, length))
			break;
		weft_receive_fill_simple(
			rx, queue, pool, receive,
			(struct weft_envelope){ connection, header->tag,
						kind & WEFT_KIND_HAS_DATA ? header->data : 0,
						length, kind },
			header + 1);
	}
	if (!count)
		return 0;
	ring->tail += count * WEFT_LINE;
	ring->sequence += count;
	connection->endpoint->stats.packets_received += count;
	weft_rx_announce(rx, count);
	return count;
}

/* Apart, so that no packet pays for registers that it does not need. */
static weft_noinline unsigned take_one_tagged(struct weft_link *link)
{
	return take_lines(link, TAGGED, 1);
}

static weft_noinline unsigned take_batch(struct weft_link *link, uint16_t kind, unsigned most)
{
	return kind == TAGGED ? take_lines(link, TAGGED, most) : take_lines(link, kind, most);
}

unsigned weft_fast_take(struct weft_link *link, uint16_t kind, unsigned most)
{
	if ((kind & ~(WEFT_KIND_TAGGED | WEFT_KIND_HAS_DATA)) != WEFT_MESSAGE)
		return 0;
	return kind == TAGGED && most == 1 ? take_one_tagged(link) : take_batch(link, kind, most);
}
