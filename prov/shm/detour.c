/* Compares the sender's time in cross-memory attach with its time to fill the ring. */
#include "shm/detour.h"

#define MIB ((uint64_t)1 << 20)
#define SAMPLE_BYTES (2 * MIB)
/* The first passes over a buffer are slow even if the later ones are not. */
#define SLOW_SAMPLES 5
/* Each detour is twice as long as the last, unless a sample in between was fast. */
#define SHORTEST_DETOUR (8 * MIB)
#define LONGEST_DETOUR (512 * MIB)
/* Enough for the filler to find out how things stand. */
#define EXPLORING_BYTES MIB

/* A helper copies half of a message. The margin is for the application's own misses afterwards. */
static bool is_slow(const struct shm_detour *detour, const struct weft_filler *filler)
{
	return 4 * detour->cost > 7 * filler->far_cost;
}

void shm_detour_note_help(struct shm_detour *detour, struct weft_filler *filler, size_t bytes,
			  uint64_t time)
{
	detour->bytes += bytes;
	detour->time += time;
	if (detour->bytes < SAMPLE_BYTES)
		return;
	detour->cost = detour->time * MIB / detour->bytes;
	detour->bytes = 0;
	detour->time = 0;
	if (!is_slow(detour, filler)) {
		detour->slow_samples = 0;
		detour->length = 0;
	} else if (++detour->slow_samples == SLOW_SAMPLES) {
		detour->slow_samples = 0;
		detour->length =
			weft_max(SHORTEST_DETOUR, weft_min(2 * detour->length, LONGEST_DETOUR));
		detour->left = detour->length;
		weft_filler_reconsider(filler);
	}
}

bool shm_detour_takes(struct shm_detour *detour, const struct weft_filler *filler, size_t length)
{
	/* A longer message would stake too much on a guess, and seldom lies in a cache. */
	if (length > detour->left || length > SHORTEST_DETOUR)
		return false;
	if (detour->left + EXPLORING_BYTES <= detour->length &&
	    !(weft_filler_is_far(filler) && is_slow(detour, filler))) {
		detour->left = 0;
		return false;
	}
	detour->left -= length;
	return true;
}
