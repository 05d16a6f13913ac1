/*
 * Bounce buffers, in their sender's auxiliary segment, carry payloads that are too long for a
 * record. The receiver reads one in place, and releases it. All of a rank's channels share them.
 */
#ifndef SHIM_BOUNCE_H
#define SHIM_BOUNCE_H

#include "base/base.h"

/* As it travels in a record. */
struct gexi_bounce {
	uint32_t size;
	uint16_t slot;
	uint16_t serial; /* how often the slot has been taken */
};

/* Lays the buffers out, and returns the size of their area. */
size_t gexi_bounce_space(void);

/*
 * Takes the lock. Returns false if every buffer of that size is in use. The reserve is for messages
 * outside flow control, whose buffers come back even from a rank that cannot run handlers.
 */
bool gexi_bounce_take(struct gexi_bounce *bounce, size_t size, bool may_use_reserve);

void *gexi_bounce_address(gex_Rank_t sender, struct gexi_bounce bounce);

/* Copies into this rank's auxiliary segment, with the kind of store that has lately been faster. */
void gexi_copy_for_neighbours(void *to, const void *from, size_t size);

/* Needs the lock. From now on the receiver's death releases the buffer. */
void gexi_bounce_note_sent(struct gexi_bounce bounce, gex_Rank_t receiver);

void gexi_bounce_release(gex_Rank_t sender, struct gexi_bounce bounce);

#endif
