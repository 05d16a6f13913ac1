/*
 * A ring of records from one writer to one reader, in memory that two processes share.
 *
 * A record starts on a cache line with an 8-byte stamp, and its bytes follow at once, so a small
 * one is a single line. The reader polls the stamp for the next sequence number and never writes
 * to a record. The writer alone decides where the ring wraps, so it can grow the ring at any time.
 */
#ifndef WEFT_RING_H
#define WEFT_RING_H

#include "weft/compiler.h"
#include "weft/tuning.h"

#define WEFT_RING_LINES 4096 /* at most */
#define WEFT_RING_STAMP sizeof(uint64_t)
/* The kind of a record that sends the reader back to offset 0. */
#define WEFT_RING_WRAP 0xffff

struct weft_ring_writer {
	char *lines;
	union {
		struct {
			uint32_t head;     /* offset of the next record */
			uint32_t sequence; /* of the next record */
		};
		uint32_t cursor __attribute__((vector_size(8))); /* both, for a single store */
	};
	uint32_t limit; /* records may end here at the latest; the line at `limit` is free too */
	uint32_t size;
	uint32_t sequence_at_reply; /* when the reader was last heard from */
	uint32_t head_at_reply;
	uint32_t warm_span; /* in lines, of what was written before that reply */
	uint32_t warmed;    /* lines since */
	/* Lines whose first word is not a recent stamp. Reading the lines would be a cache miss. */
	uint64_t suspect[WEFT_RING_LINES / 64];
};

struct weft_ring_reader {
	const char *lines;
	uint32_t tail;
	uint32_t sequence;
};

weft_inline uint32_t weft_ring_span(size_t length)
{
	return weft_align_up(WEFT_RING_STAMP + length, WEFT_LINE);
}

weft_inline _Atomic uint64_t *weft_ring_stamp_at(const char *lines, uint32_t offset)
{
	return (_Atomic uint64_t *)(void *)(lines + offset);
}

weft_inline uint64_t weft_stamp(uint16_t kind, size_t length, uint32_t sequence)
{
	return (uint64_t)kind << 48 | (uint64_t)length << 32 | sequence;
}

/* By how much `stamp` is longer than `other`; 1 << 15 or more if they differ in another way too. */
weft_inline uint64_t weft_stamp_excess(uint64_t stamp, uint64_t other)
{
	uint64_t difference = stamp - other;

	return difference >> 32 | difference << 32;
}

weft_inline uint16_t weft_stamp_kind(uint64_t stamp)
{
	return stamp >> 48;
}

weft_inline uint16_t weft_stamp_length(uint64_t stamp)
{
	return stamp >> 32;
}

weft_inline bool weft_ring_has_room(const struct weft_ring_writer *ring, size_t length)
{
	return ring->head + weft_ring_span(length) <= ring->limit;
}

weft_inline void *weft_ring_next_record(const struct weft_ring_writer *ring)
{
	return ring->lines + ring->head + WEFT_RING_STAMP;
}

/* Marks the lines from offset `start` up to `end`. */
weft_inline void weft_ring_suspect(struct weft_ring_writer *ring, uint32_t start, uint32_t end)
{
	for (uint32_t line = start / WEFT_LINE; line < end / WEFT_LINE; line = (line | 63) + 1) {
		uint32_t count = weft_min(end / WEFT_LINE - line, 64);

		ring->suspect[line / 64] |= UINT64_MAX >> (64 - count) << line % 64;
	}
}

/*
 * A stream of small records is as fast as the processor can overlap the stores that miss, and
 * every other store takes a place in the same queue. So callers keep theirs few.
 */
weft_inline void weft_ring_publish(struct weft_ring_writer *ring, uint16_t kind, size_t length)
{
	char *lines = ring->lines;
	uint32_t head = ring->head;
	uint32_t sequence = ring->sequence;
	uint32_t next = head + weft_ring_span(length);
	uint64_t *suspect = &ring->suspect[next / WEFT_LINE / 64];
	uint64_t bit = 1ULL << next / WEFT_LINE % 64;

	/* Old payload must not pass for the next stamp, so a used number replaces it. */
	if (weft_unlikely(*suspect & bit)) {
		*suspect &= ~bit;
		weft_store_relaxed(weft_ring_stamp_at(lines, next), sequence);
	}
	/* Partner: weft_ring_peek. */
	weft_store_release(weft_ring_stamp_at(lines, head), weft_stamp(kind, length, sequence));
	ring->cursor = (__typeof__(ring->cursor)){ next, sequence + 1 };
	if (length > WEFT_LINE - WEFT_RING_STAMP)
		weft_ring_suspect(ring, head + WEFT_LINE, next);
	/* In a stream, the reader is too far behind to want these lines yet. */
	if (next - head <= WEFT_RING_PREFETCH_LIMIT && sequence - ring->sequence_at_reply > 1)
		for (uint32_t at = 0; at < next - head; at += WEFT_LINE)
			weft_prefetch_to_write(lines + head + WEFT_RING_LOOKAHEAD + at);
}

/* The lines worth taking back for a repeat of what has been written since the last reply. */
weft_inline uint32_t weft_ring_warm_span(const struct weft_ring_writer *ring)
{
	uint32_t records = ring->sequence - ring->sequence_at_reply;
	uint32_t span = ring->head - ring->head_at_reply;

	if (weft_likely(span <= WEFT_RING_PREFETCH_LIMIT))
		return 0;
	if (records == 1)
		return span <= WEFT_RING_WARM_LIMIT ? span / WEFT_LINE - 1 : 0;
	return records >= WEFT_RING_LEAST_BURST && span <= records * WEFT_RING_PREFETCH_LIMIT
		       ? WEFT_RING_BATCH
		       : 0;
}

/* For the first record that arrives after one was written. */
weft_inline void weft_ring_note_reply(struct weft_ring_writer *ring)
{
	ring->warm_span = weft_ring_warm_span(ring);
	ring->sequence_at_reply = ring->sequence;
	ring->head_at_reply = ring->head;
	ring->warmed = 0;
}

/*
 * For a writer that waits, for a reply or for more of them: takes back from the reader some of the
 * lines that it will need next. It goes round several times, since the reader's processor fetches
 * past the end of what it reads.
 */
weft_inline void weft_ring_warm(struct weft_ring_writer *ring)
{
	uint32_t lines =
		ring->head == ring->head_at_reply ? ring->warm_span : weft_ring_warm_span(ring);

	if (weft_likely(!lines) || ring->warmed >= WEFT_RING_WARM_BUDGET)
		return;
	for (int i = 0; i < WEFT_RING_WARM_LINES; i++) {
		uint32_t at = ring->head + (1 + ring->warmed++ % lines) * WEFT_LINE;

		if (at < ring->limit)
			weft_prefetch_to_write(ring->lines + at);
	}
}

/* Starts to fetch the lines that follow the next stamp, up to `span`. */
weft_inline void weft_ring_fetch(const struct weft_ring_reader *ring, uint32_t span)
{
	for (uint32_t at = WEFT_LINE; at < span; at += WEFT_LINE)
		__builtin_prefetch(ring->lines + ring->tail + at);
}

/* Returns whether a record has arrived, and its stamp. */
weft_inline bool weft_ring_peek(const struct weft_ring_reader *ring, uint64_t *stamp)
{
	*stamp = weft_load_acquire(weft_ring_stamp_at(ring->lines, ring->tail));
	return (uint32_t)*stamp == ring->sequence;
}

/* `lines` is zeroed memory, of which the ring uses `size` bytes until it grows. */
static inline void weft_ring_writer_init(struct weft_ring_writer *ring, void *lines, uint32_t size)
{
	*ring = (struct weft_ring_writer){ .lines = lines, .sequence = 1, .size = size };
}

static inline void weft_ring_reader_init(struct weft_ring_reader *ring, const void *lines)
{
	*ring = (struct weft_ring_reader){ .lines = lines, .sequence = 1 };
}

/* The new lines hold zeroes, which would pass for a stamp when the sequence rolls over. */
static inline void weft_ring_grow(struct weft_ring_writer *ring, uint32_t size)
{
	weft_ring_suspect(ring, ring->size, size);
	ring->size = size;
}

/* Offset 0 only ever holds stamps, so nothing there can pass for the next one. */
static inline void weft_ring_wrap(struct weft_ring_writer *ring)
{
	weft_store_release(weft_ring_stamp_at(ring->lines, ring->head),
			   weft_stamp(WEFT_RING_WRAP, 0, ring->sequence++));
	/* Stamps that this lap leaves in place could last until their numbers come round again. */
	weft_ring_suspect(ring, ring->head + WEFT_LINE, ring->size);
	ring->head = 0;
}

/*
 * Looks for room for `length` bytes, at most a third of the ring, given the tail that the reader
 * last reported. Wraps if it has to.
 *
 * The head never catches up with the tail from behind, so equal offsets mean an empty ring.
 * A tail that the reader made up can cost data on this ring, but stays within it.
 */
static inline bool weft_ring_find_room(struct weft_ring_writer *ring, size_t length, uint32_t tail)
{
	tail = weft_min(tail, ring->size) & ~(WEFT_LINE - 1U);
	if (tail <= ring->head) {
		ring->limit = ring->size - WEFT_LINE;
		if (weft_ring_has_room(ring, length))
			return true;
		if (!tail)
			return false;
		weft_ring_wrap(ring);
	}
	ring->limit = tail - WEFT_LINE;
	return weft_ring_has_room(ring, length);
}

#endif
