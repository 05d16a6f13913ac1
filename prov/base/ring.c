/* Where a ring's writer finds room. */
#include "base/ring.h"

void weft_ring_writer_init(struct weft_ring_writer *ring, void *lines, uint32_t size)
{
	*ring = (struct weft_ring_writer){ .lines = lines, .sequence = 1, .size = size };
}

void weft_ring_reader_init(struct weft_ring_reader *ring, const void *lines)
{
	*ring = (struct weft_ring_reader){ .lines = lines, .sequence = 1 };
}

/* The new lines hold zeroes, which would pass for a stamp when the sequence rolls over. */
void weft_ring_grow(struct weft_ring_writer *ring, uint32_t size)
{
	weft_ring_suspect(ring, ring->size, size);
	ring->size = size;
}

/* Offset 0 only ever holds stamps, so nothing there can pass for the next one. */
static void wrap(struct weft_ring_writer *ring)
{
	weft_store_release(weft_ring_stamp_at(ring->lines, ring->head),
			   weft_stamp(WEFT_RING_WRAP, 0, ring->sequence++));
	/* Stamps that this lap leaves in place could last until their numbers come round again. */
	weft_ring_suspect(ring, ring->head + WEFT_LINE, ring->size);
	ring->head = 0;
}

/*
 * The head never catches up with the tail from behind, so equal offsets mean an empty ring.
 * A tail that the reader made up can cost data on this ring, but stays within it.
 */
bool weft_ring_find_room(struct weft_ring_writer *ring, size_t length, uint32_t tail)
{
	tail = weft_min(tail, ring->size) & ~(WEFT_LINE - 1U);
	if (tail <= ring->head) {
		ring->limit = ring->size - WEFT_LINE;
		if (weft_ring_has_room(ring, length))
			return true;
		if (!tail)
			return false;
		wrap(ring);
	}
	ring->limit = tail - WEFT_LINE;
	return weft_ring_has_room(ring, length);
}
