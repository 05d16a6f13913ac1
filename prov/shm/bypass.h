/*
 * Sends large messages through the ring while cross-memory attach is slow.
 *
 * That call pins each page, and on many processors copies at a third of memcpy's speed; between
 * cores that share no cache it is slower still on buffers that the application touches. The ring
 * takes two copies, and needs the sender to poll. So each link compares what the two cost it.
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
	unsigned absences; /* bypasses that the application left to the service thread, of late */
	unsigned pause;    /* samples to ignore after the last of them */
	uint64_t length;   /* of the last bypass, in bytes */
	uint64_t left;     /* of them, until cross-memory attach is tried again */
	uint64_t background_bytes; /* of them, those that the service thread had to write */
};

/* Notes a copy by the application's thread, which also shows that it has time to fill a ring. */
void shm_bypass_note_copy(struct shm_bypass *bypass, struct weft_nontemporal *trials, size_t bytes,
			  uint64_t time);
/* Whether a message of `length` bytes should go through the ring. */
bool shm_bypass_takes(struct shm_bypass *bypass, const struct weft_nontemporal *trials,
		      size_t length);

#endif
