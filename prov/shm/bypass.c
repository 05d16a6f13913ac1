/* Compares the sender's time in cross-memory attach with its time to fill the ring. */
#include "shm/bypass.h"

/* The reader's copy costs about as much as ours, and more if it has to come from memory. */
static bool is_slow(const struct shm_bypass *bypass, const struct weft_nontemporal *trials)
{
	return 4 * bypass->cost > (weft_nontemporal_wins(trials) ? 9 : 7) * trials->cost;
}

void shm_bypass_note_copy(struct shm_bypass *bypass, struct weft_nontemporal *trials, size_t bytes,
			  uint64_t time)
{
	bypass->bytes += bytes;
	bypass->time += time;
	if (bypass->bytes < WEFT_BYPASS_SAMPLE)
		return;
	bypass->cost = bypass->time * WEFT_MIB / bypass->bytes;
	bypass->bytes = 0;
	bypass->time = 0;
	if (bypass->left)
		return;
	if (bypass->pause) {
		bypass->pause--;
	} else if (!is_slow(bypass, trials)) {
		bypass->slow_samples = 0;
		bypass->length = 0;
	} else if (++bypass->slow_samples == WEFT_BYPASS_SLOW_SAMPLES) {
		bypass->slow_samples = 0;
		bypass->length = weft_max(WEFT_SHORTEST_BYPASS,
					  weft_min(2 * bypass->length, WEFT_LONGEST_BYPASS));
		bypass->left = bypass->length;
		bypass->background_bytes = 0;
		weft_nontemporal_reconsider(trials);
	}
}

bool shm_bypass_takes(struct shm_bypass *bypass, const struct weft_nontemporal *trials,
		      size_t length)
{
	uint64_t taken = bypass->length - bypass->left;

	/* A longer message would stake too much on a guess, and seldom lies in a cache. */
	if (!bypass->left || length > WEFT_SHORTEST_BYPASS)
		return false;
	if (taken >= WEFT_BYPASS_TRIAL && bypass->background_bytes > taken / 2) {
		bypass->absences = weft_min(bypass->absences + 1, WEFT_BYPASS_MOST_ABSENCES);
		bypass->pause = 1U << bypass->absences;
		bypass->left = 0;
	} else if (taken >= WEFT_BYPASS_TRIAL && !is_slow(bypass, trials)) {
		bypass->left = 0;
	}
	if (!bypass->left)
		return false;
	bypass->left -= weft_min(length, bypass->left);
	bypass->absences -= !bypass->left && bypass->absences;
	return true;
}
