/* Compares the sender's time in cross-memory attach with its time to fill the ring. */
#include "shm/bypass.h"

/* A helper copies half of a message. The margin is for the application's own misses afterwards. */
static bool is_slow(const struct shm_detour *detour, const struct weft_nontemporal *filler)
{
	return 4 * detour->cost > 7 * filler->cost;
}

void shm_detour_note_help(struct shm_detour *detour, struct weft_nontemporal *filler, size_t bytes,
			  uint64_t time)
{
	detour->bytes += bytes;
	detour->time += time;
	if (detour->bytes < WEFT_BYPASS_SAMPLE)
		return;
	detour->cost = detour->time * WEFT_MIB / detour->bytes;
	detour->bytes = 0;
	detour->time = 0;
	if (!is_slow(detour, filler)) {
		detour->slow_samples = 0;
		detour->length = 0;
	} else if (++detour->slow_samples == WEFT_BYPASS_SLOW_SAMPLES) {
		detour->slow_samples = 0;
		detour->length = weft_max(WEFT_SHORTEST_BYPASS,
					  weft_min(2 * detour->length, WEFT_LONGEST_BYPASS));
		detour->left = detour->length;
		weft_nontemporal_reconsider(filler);
	}
}

bool shm_detour_takes(struct shm_detour *detour, const struct weft_nontemporal *filler,
		      size_t length)
{
	/* A longer message would stake too much on a guess, and seldom lies in a cache. */
	if (length > detour->left || length > WEFT_SHORTEST_BYPASS)
		return false;
	if (detour->left + WEFT_BYPASS_TRIAL <= detour->length &&
	    !(weft_nontemporal_wins(filler) && is_slow(detour, filler))) {
		detour->left = 0;
		return false;
	}
	detour->left -= length;
	return true;
}
