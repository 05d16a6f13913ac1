/* Compares the sender's time in cross-memory attach with its time to fill the ring. */
#include "shm/bypass.h"

/* A helper copies half of a message. The margin is for the application's own misses afterwards. */
static bool is_slow(const struct shm_bypass *bypass, const struct weft_nontemporal *trials)
{
	return 4 * bypass->cost > 7 * trials->cost;
}

void shm_bypass_note_help(struct shm_bypass *bypass, struct weft_nontemporal *trials, size_t bytes,
			  uint64_t time)
{
	bypass->bytes += bytes;
	bypass->time += time;
	if (bypass->bytes < WEFT_BYPASS_SAMPLE)
		return;
	bypass->cost = bypass->time * WEFT_MIB / bypass->bytes;
	bypass->bytes = 0;
	bypass->time = 0;
	if (!is_slow(bypass, trials)) {
		bypass->slow_samples = 0;
		bypass->length = 0;
	} else if (++bypass->slow_samples == WEFT_BYPASS_SLOW_SAMPLES) {
		bypass->slow_samples = 0;
		bypass->length = weft_max(WEFT_SHORTEST_BYPASS,
					  weft_min(2 * bypass->length, WEFT_LONGEST_BYPASS));
		bypass->left = bypass->length;
		weft_nontemporal_reconsider(trials);
	}
}

bool shm_bypass_takes(struct shm_bypass *bypass, const struct weft_nontemporal *trials,
		      size_t length)
{
	/* A longer message would stake too much on a guess, and seldom lies in a cache. */
	if (length > bypass->left || length > WEFT_SHORTEST_BYPASS)
		return false;
	if (bypass->left + WEFT_BYPASS_TRIAL <= bypass->length &&
	    !(weft_nontemporal_wins(trials) && is_slow(bypass, trials))) {
		bypass->left = 0;
		return false;
	}
	bypass->left -= length;
	return true;
}
