/*
 * Sends large messages through the ring while cross-memory attach is slow.
 *
 * Between cores that share no cache, it is fast only on buffers that nobody has touched since the
 * last copy. Otherwise each line is fetched from the other core, and two copies by way of memory
 * take half the time.
 */
#ifndef WEFT_SHM_BYPASS_H
#define WEFT_SHM_BYPASS_H

#include "weft/nontemporal.h"

/* Starts as zeroes. */
struct shm_bypass {
	uint64_t bytes; /* of the sample under way, and its time */
	uint64_t time;
	uint64_t cost; /* of the last sample, in nanoseconds a mebibyte */
	unsigned slow_samples;
	uint64_t length; /* of the last bypass, in bytes */
	uint64_t left;   /* of them, until cross-memory attach is tried again */
};

/* Notes a sender's help with a copy, which also shows that it has time to fill a ring. */
void shm_bypass_note_help(struct shm_bypass *bypass, struct weft_nontemporal *trials, size_t bytes,
			  uint64_t time);
/* Whether a message of `length` bytes should go through the ring. */
bool shm_bypass_takes(struct shm_bypass *bypass, const struct weft_nontemporal *trials,
		      size_t length);

#endif
