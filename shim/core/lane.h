/*
 * Lanes carry Active Messages between neighbours: rings in the receiver's auxiliary segment. The
 * first neighbours that write to a rank get one each, and the rest share its last, the common lane.
 * Everything here needs the lock, but gexi_lanes_have_mail.
 */
#ifndef SHIM_LANE_H
#define SHIM_LANE_H

#include "base/base.h"

#define GEXI_LANES 32
#define GEXI_CROWDED_LANES 1
#define GEXI_FEW_LANES 8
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
	_Atomic uint32_t reserved; /* slots that senders have taken in the common lane */
	_Alignas(128) struct gexi_slot slots[GEXI_LANE_SLOTS];
};

struct gexi_lanes {
	_Alignas(128) atomic_uint claims;
	/* The slot of a common lane that this rank last went for: receiver + 1, then number. */
	_Alignas(128) _Atomic uint64_t intent;
	struct gexi_lane lanes[GEXI_LANES];
};

struct gexi_lane_writer {
	struct gexi_lane *lane; /* NULL if there is none */
	uint32_t written;
	uint32_t limit; /* what `written` may reach, as far as is known */
	bool is_common;
};

struct gexi_lane_reader {
	struct gexi_lanes *own;
	unsigned int current;
	_Atomic uint32_t last_size; /* of a message that was delivered */
	_Atomic uint32_t taken[GEXI_LANES];
};

extern struct gexi_lane_writer *gexi_lane_writers; /* by job rank */
extern struct gexi_lane_reader gexi_lane_reader;

/* A rank that shares its core comes back to cold caches, and then pays for each lane. */
static inline unsigned int gexi_lane_limit(void)
{
	return gexi_job.crowded ? GEXI_CROWDED_LANES : GEXI_LANES;
}

static inline unsigned int gexi_lanes_in_use(void)
{
	unsigned int claims =
		atomic_load_explicit(&gexi_lane_reader.own->claims, memory_order_relaxed);

	return MIN(claims, gexi_lane_limit());
}

/* Places the lanes `offset` bytes into the auxiliary segment, and returns where they end. */
size_t gexi_lanes_place(size_t offset);
void gexi_lanes_open(char *auxiliary);

bool gexi_lane_claim(gex_Rank_t jobrank);

static inline bool gexi_has_lane(gex_Rank_t jobrank)
{
	return gexi_likely(gexi_lane_writers[jobrank].lane) || gexi_lane_claim(jobrank);
}

/* Whether a message that is sent soon will find room, although others may take some meanwhile. */
bool gexi_lane_has_room(gex_Rank_t jobrank);

bool gexi_lane_find_room(gex_Rank_t jobrank);

/* If this returns true, the next slot must be published before the lock is released. */
static inline bool gexi_lane_reserve(gex_Rank_t jobrank)
{
	const struct gexi_lane_writer *writer = &gexi_lane_writers[jobrank];

	return gexi_likely(writer->written != writer->limit) || gexi_lane_find_room(jobrank);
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
	/* Pairs with the acquire in gexi_lane_slot. */
	atomic_store_explicit(&slot->number, writer->written, memory_order_release);
	if (!writer->is_common)
		gexi_prefetch_to_write(
			&writer->lane->slots[(writer->written + 2) % GEXI_LANE_SLOTS]);
}

static inline uint32_t gexi_lane_taken(unsigned int index)
{
	return atomic_load_explicit(&gexi_lane_reader.taken[index], memory_order_relaxed);
}

/* The message of one of this rank's lanes that follows `count` others, or NULL. */
static inline const struct gexi_slot *gexi_lane_slot(unsigned int index, uint32_t count)
{
	const struct gexi_slot *slot =
		&gexi_lane_reader.own->lanes[index].slots[count % GEXI_LANE_SLOTS];

	return atomic_load_explicit(&slot->number, memory_order_acquire) == count + 1 ? slot : NULL;
}

static inline bool gexi_lanes_have_mail(void)
{
	uint32_t last_size =
		atomic_load_explicit(&gexi_lane_reader.last_size, memory_order_relaxed);
	unsigned int count = gexi_lanes_in_use();

	for (unsigned int index = 0; index < count; index++) {
		uint32_t taken = gexi_lane_taken(index);
		const struct gexi_slot *slot =
			&gexi_lane_reader.own->lanes[index].slots[taken % GEXI_LANE_SLOTS];

		if (gexi_lane_slot(index, taken))
			return true;
		/* Sizes tend to repeat, and lines that are polled together travel together. */
		for (size_t offset = GEXI_LANE_FIRST_LINE;
		     count <= GEXI_FEW_LANES && offset < last_size; offset += 64)
			__builtin_prefetch(slot->message + offset);
	}
	return false;
}

/* The next message of the current lane or, failing that, of any other. NULL if there is none. */
static inline const struct gexi_slot *gexi_lane_peek(void)
{
	struct gexi_lane_reader *reader = &gexi_lane_reader;
	unsigned int count = gexi_lanes_in_use(), index = reader->current;

	for (unsigned int left = count; left; left--, index = index + 1 < count ? index + 1 : 0) {
		const struct gexi_slot *slot = gexi_lane_slot(index, gexi_lane_taken(index));

		if (slot) {
			reader->current = index;
			return slot;
		}
	}
	return NULL;
}

void gexi_lane_report(void);

/* Frees the slot that was last peeked. */
static inline void gexi_lane_pop(void)
{
	unsigned int index = gexi_lane_reader.current;
	uint32_t taken = gexi_lane_taken(index) + 1;

	atomic_store_explicit(&gexi_lane_reader.taken[index], taken, memory_order_relaxed);
	if (gexi_unlikely(taken % GEXI_LANE_REPORT == 0))
		gexi_lane_report();
}

/* Starts to fetch a slot that a flood will have filled by the time that it is read. */
static inline void gexi_lane_prefetch(void)
{
	unsigned int index = gexi_lane_reader.current;

	__builtin_prefetch(&gexi_lane_reader.own->lanes[index]
				    .slots[(gexi_lane_taken(index) + 8) % GEXI_LANE_SLOTS]);
}

/* Passes over a slot of the common lane whose sender died before it could publish it. */
void gexi_lane_skip_orphan(void);

#endif
