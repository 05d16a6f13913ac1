/*
 * The channel between two neighbours: a ring each way, in the reader's auxiliary segment. A reader
 * polls only the rings that were used lately. The writer of any other sets its bit in the reader's
 * ready bitmap. Everything here needs the lock, but gexi_channels_may_have_records.
 */
#ifndef SHIM_CHANNEL_H
#define SHIM_CHANNEL_H

#include "base/base.h"

#include <sys/queue.h>
#include <weft/ring.h>

#define GEXI_MOST_NEIGHBOURS 4096

/* The longest record, and the part of one that shares the cache line of its stamp. */
#define GEXI_RECORD_LIMIT (16 * WEFT_LINE - WEFT_RING_STAMP)
#define GEXI_RECORD_FIRST_LINE (WEFT_LINE - WEFT_RING_STAMP)

/* The kind of an Active Message's record. Those of tagged messages follow it. */
#define GEXI_RECORD_AM 0

struct gexi_ring {
	_Alignas(128) _Atomic uint32_t tail;
	_Alignas(128) atomic_bool is_polled;
	_Alignas(128) char lines[];
};

struct gexi_channel {
	struct gexi_ring *in, *out;
	_Atomic uint32_t tail, sequence; /* of `in`; atomic for the look without the lock */
	uint32_t reported_tail;
	uint32_t sequence_at_sweep;
	uint8_t quiet_sweeps;
	bool is_active;
	gex_Rank_t jobrank;
	TAILQ_HEAD(gexi_messages, gexi_message)
	unexpected; /* tagged ones that have no receive yet */
	struct weft_ring_writer writer;
};

struct gexi_channels {
	struct gexi_channel **to; /* by job rank; NULL for this rank and for all but neighbours */
	_Atomic(struct gexi_channel *) *active; /* those that polls look at */
	atomic_uint active_count;
	unsigned int current;    /* among the active */
	_Atomic uint64_t *ready; /* a bit for each neighbour */
	unsigned int ready_words;
	uint32_t report_bytes; /* a reader tells the writer of this much free room at once */
	_Atomic uint32_t last_span;
};

extern struct gexi_channels gexi_channels;

struct gexi_record {
	struct gexi_channel *channel;
	const char *bytes;
	size_t size;
	uint16_t kind;
};

size_t gexi_channels_space(void);
void gexi_channels_open(void);

/* Writing */

bool gexi_channel_find_room(struct gexi_channel *channel, size_t size);
void gexi_channel_alert(const struct gexi_channel *channel);

static inline bool gexi_channel_has_room(struct gexi_channel *channel, size_t size)
{
	return weft_likely(weft_ring_has_room(&channel->writer, size)) ||
	       gexi_channel_find_room(channel, size);
}

/* Where to write a record for which there is room. Its cache lines are asked for all at once. */
static inline char *gexi_channel_reserve(const struct gexi_channel *channel, size_t size)
{
	char *bytes = weft_ring_next_record(&channel->writer);

	for (size_t offset = GEXI_RECORD_FIRST_LINE; offset < size; offset += WEFT_LINE)
		weft_prefetch_to_write(bytes + offset);
	return bytes;
}

GEXI_INLINE void gexi_channel_commit(struct gexi_channel *channel, uint16_t kind, size_t size)
{
	struct weft_ring_writer *writer = &channel->writer;

	/* This turns off the ring's own prefetch, which suits a slower reader. */
	writer->sequence_at_reply = writer->sequence;
	weft_ring_publish(writer, kind, size);
	if (size <= GEXI_RECORD_FIRST_LINE && !gexi_job.crowded)
		weft_prefetch_to_write(writer->lines + writer->head + GEXI_WRITE_AHEAD);
	/* No fence: a reader that clears the flag goes on polling until its next sweep. */
	atomic_signal_fence(memory_order_seq_cst);
	if (weft_unlikely(!weft_load_relaxed(&channel->out->is_polled)))
		gexi_channel_alert(channel);
}

/* Reading */

static inline struct weft_ring_reader gexi_channel_reader(const struct gexi_channel *channel)
{
	return (struct weft_ring_reader){ channel->in->lines, weft_load_relaxed(&channel->tail),
					  weft_load_relaxed(&channel->sequence) };
}

/* Tells the writer how far this rank has read, and gives the next active channel its turn. */
void gexi_channel_report(struct gexi_channel *channel);

static inline void gexi_channel_move_tail(struct gexi_channel *channel, uint32_t tail)
{
	weft_store_relaxed(&channel->tail, tail);
	weft_store_relaxed(&channel->sequence, weft_load_relaxed(&channel->sequence) + 1);
	if (weft_unlikely(tail - channel->reported_tail >= gexi_channels.report_bytes))
		gexi_channel_report(channel);
}

GEXI_INLINE bool gexi_channel_peek(struct gexi_channel *channel, struct gexi_record *record)
{
	for (;; gexi_channel_move_tail(channel, 0)) {
		struct weft_ring_reader reader = gexi_channel_reader(channel);
		uint64_t stamp;

		if (!weft_ring_peek(&reader, &stamp))
			return false;
		*record =
			(struct gexi_record){ channel, reader.lines + reader.tail + WEFT_RING_STAMP,
					      weft_stamp_length(stamp), weft_stamp_kind(stamp) };
		if (weft_likely(record->kind != WEFT_RING_WRAP))
			return true;
	}
}

GEXI_INLINE void gexi_channel_release(const struct gexi_record *record)
{
	struct gexi_channel *channel = record->channel;
	uint32_t span = WEFT_LINE;

	/* As a branch, this lets the processor fetch the next line before it has this one. */
	if (weft_unlikely(record->size > GEXI_RECORD_FIRST_LINE)) {
		span = weft_ring_span(record->size);
		atomic_signal_fence(memory_order_seq_cst);
	}
	if (span != weft_load_relaxed(&gexi_channels.last_span))
		weft_store_relaxed(&gexi_channels.last_span, span);
	gexi_channel_move_tail(channel, weft_load_relaxed(&channel->tail) + span);
}

/* The next record of the current channel or, failing that, of any other active one. */
GEXI_INLINE bool gexi_channels_peek(struct gexi_record *record)
{
	struct gexi_channels *all = &gexi_channels;
	unsigned int count = weft_load_relaxed(&all->active_count);

	for (unsigned int left = count; left; left--, all->current++) {
		if (all->current >= count)
			all->current = 0;
		if (gexi_channel_peek(weft_load_relaxed(&all->active[all->current]), record))
			return true;
	}
	return false;
}

static inline bool gexi_channels_are_ready(void)
{
	for (unsigned int word = 0; word < gexi_channels.ready_words; word++)
		if (weft_load_relaxed(&gexi_channels.ready[word]))
			return true;
	return false;
}

static inline bool gexi_channels_may_have_records(void)
{
	/* Pairs with the release in activate. */
	unsigned int count = weft_load_acquire(&gexi_channels.active_count);
	uint32_t span =
		count <= GEXI_FEW_CHANNELS ? weft_load_relaxed(&gexi_channels.last_span) : 0;

	for (unsigned int index = 0; index < count; index++) {
		struct weft_ring_reader reader =
			gexi_channel_reader(weft_load_relaxed(&gexi_channels.active[index]));
		uint64_t stamp;

		if (weft_ring_peek(&reader, &stamp))
			return true;
		/* Sizes tend to repeat, and lines that are polled together travel together. */
		if (span <= WEFT_RING_PREFETCH_LIMIT)
			weft_ring_fetch(&reader, span);
	}
	return gexi_channels_are_ready();
}

/* Makes the channels in the ready bitmap active. */
void gexi_channels_activate_ready(void);

/* Takes quiet channels off the active list; on a crowded host, all that are empty. */
void gexi_channels_sweep(void);

#endif
