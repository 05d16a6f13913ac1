/*
 * Lanes carry Active Messages between neighbours: rings in the receiver's auxiliary segment, each
 * with one sender. A rank has a few, for the first that write to it; the rest use the provider.
 * Everything here needs the lock.
 */
#ifndef SHIM_LANE_H
#define SHIM_LANE_H

#include "base/base.h"

#define GEXI_LANES 32
#define GEXI_LANE_SLOTS 256
#define GEXI_LANE_MESSAGE 248

/* The part of a message that shares the cache line of its number. */
#define GEXI_LANE_FIRST_LINE 56

/* The reader reports its position this often, so the writer seldom has to fetch it. */
#define GEXI_LANE_REPORT 32

struct gexi_slot {
	_Atomic uint32_t number; /* of the message, from 1 */
	uint32_t size;
	char message[GEXI_LANE_MESSAGE];
};

_Static_assert(offsetof(struct gexi_slot, message[GEXI_LANE_FIRST_LINE]) == 64, "one cache line");

struct gexi_lane {
	_Alignas(128) _Atomic uint32_t taken;
	_Alignas(128) struct gexi_slot slots[GEXI_LANE_SLOTS];
};

struct gexi_lanes {
	_Alignas(128) atomic_uint claims;
	struct gexi_lane lanes[GEXI_LANES];
};

struct gexi_lane_writer {
	struct gexi_lane *lane; /* NULL if there is none */
	uint32_t written;
	uint32_t limit; /* what `written` may reach, as far as is known */
	bool asked;
};

struct gexi_lane_reader {
	struct gexi_lanes *own;
	unsigned int current;
	uint32_t last_size; /* of a message that was delivered */
	uint32_t taken[GEXI_LANES];
};

extern struct gexi_lane_writer *gexi_lane_writers; /* by job rank */
extern struct gexi_lane_reader gexi_lane_reader;

/* Places the lanes `offset` bytes into the auxiliary segment, and returns where they end. */
size_t gexi_lanes_place(size_t offset);
void gexi_lanes_open(char *auxiliary);

bool gexi_lane_claim(gex_Rank_t jobrank);

static inline bool gexi_has_lane(gex_Rank_t jobrank)
{
	return gexi_likely(gexi_lane_writers[jobrank].lane) ||
	       (!gexi_lane_writers[jobrank].asked && gexi_lane_claim(jobrank));
}

static inline bool gexi_lane_has_room(struct gexi_lane_writer *writer)
{
	/* Pairs with the release in gexi_lane_report. */
	if (gexi_unlikely(writer->written == writer->limit))
		writer->limit = atomic_load_explicit(&writer->lane->taken, memory_order_acquire) +
				GEXI_LANE_SLOTS;
	return writer->written != writer->limit;
}

/* Where to write a message of `size` bytes. Its cache lines are asked for all at once. */
static inline char *gexi_lane_next(const struct gexi_lane_writer *writer, size_t size)
{
	char *message = writer->lane->slots[writer->written % GEXI_LANE_SLOTS].message;

	for (size_t offset = GEXI_LANE_FIRST_LINE; offset < size; offset += 64)
		gexi_prefetch_to_write(message + offset);
	return message;
}

static inline void gexi_lane_publish(struct gexi_lane_writer *writer, size_t size)
{
	struct gexi_slot *slot = &writer->lane->slots[writer->written++ % GEXI_LANE_SLOTS];

	slot->size = size;
	/* Pairs with the acquire in gexi_lane_peek. */
	atomic_store_explicit(&slot->number, writer->written, memory_order_release);
	gexi_prefetch_to_write(&writer->lane->slots[(writer->written + 2) % GEXI_LANE_SLOTS]);
}

/* The next message of the current lane or, failing that, of any other. NULL if there is none. */
static inline const struct gexi_slot *gexi_lane_peek(void)
{
	struct gexi_lane_reader *reader = &gexi_lane_reader;
	unsigned int claims = atomic_load_explicit(&reader->own->claims, memory_order_relaxed);
	unsigned int count = MIN(claims, GEXI_LANES), index = reader->current;

	for (unsigned int left = count; left; left--, index = index + 1 < count ? index + 1 : 0) {
		uint32_t taken = reader->taken[index];
		const struct gexi_slot *slot =
			&reader->own->lanes[index].slots[taken % GEXI_LANE_SLOTS];

		if (atomic_load_explicit(&slot->number, memory_order_acquire) == taken + 1) {
			reader->current = index;
			return slot;
		}
		/* Sizes tend to repeat, and lines that are polled together travel together. */
		for (size_t offset = GEXI_LANE_FIRST_LINE;
		     left == count && offset < reader->last_size; offset += 64)
			__builtin_prefetch(slot->message + offset);
	}
	return NULL;
}

void gexi_lane_report(void);

/* Frees the slot that was last peeked. */
static inline void gexi_lane_pop(void)
{
	struct gexi_lane_reader *reader = &gexi_lane_reader;

	if (gexi_unlikely(++reader->taken[reader->current] % GEXI_LANE_REPORT == 0))
		gexi_lane_report();
}

/* Starts to fetch a slot that a flood will have filled by the time that it is read. */
static inline void gexi_lane_prefetch(void)
{
	const struct gexi_lane_reader *reader = &gexi_lane_reader;

	__builtin_prefetch(&reader->own->lanes[reader->current]
				    .slots[(reader->taken[reader->current] + 8) % GEXI_LANE_SLOTS]);
}

/* Moves waiting messages to the inbox, for a thread that may not run their handlers. */
bool gexi_lanes_drain(void);

#endif
