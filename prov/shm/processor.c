/*
 * Each domain says where it last polled, and whether it has seen two processes in one place. The
 * second reaches the ranks that share a processor with one that they have no link to.
 */
#include "shm/processor.h"

#include <sched.h>
#include <unistd.h>

/* Peers read these words often, so they are written only to change them. */
static void publish(_Atomic uint32_t *word, uint32_t value)
{
	if (weft_load_relaxed(word) != value)
		weft_store_relaxed(word, value);
}

bool shm_share_processor(struct weft_device *base, int processor)
{
	struct shm_device *device = shm_device_of(base);
	uint32_t occupants[CPU_SETSIZE] = { 0 };
	uint32_t self = getpid();
	bool seen = false;
	bool heard = false;

	publish(&device->control->processor, processor + 1);
	occupants[(uint32_t)(processor + 1) % CPU_SETSIZE] = self;
	for (size_t slot = 0; processor >= 0 && slot < device->link_slots && !seen; slot++) {
		const struct shm_link *link = device->links[slot];
		uint32_t place =
			link && link->control ? weft_load_relaxed(&link->control->processor) : 0;
		uint32_t *occupant = &occupants[place % CPU_SETSIZE];
		uint32_t process;

		if (!place || shm_peer_is_dead(link))
			continue;
		process =
			link->base.process ? (uint32_t)link->base.process : link->control->wake_id;
		if (process == self)
			continue;
		seen = *occupant && *occupant != process;
		heard |= weft_load_relaxed(&link->control->crowded);
		*occupant = process;
	}
	publish(&device->control->crowded, seen);
	return seen || heard;
}
