/*
 * Hands out bounce buffers. A receiver releases one by storing its serial number in a table that
 * the sender never writes, and reads only on running out, so no cache line changes hands for it.
 */
#include "channel/bounce.h"

#include <weft/nontemporal.h>

#define POOL_SLOTS 32
#define RESERVE UINT32_C(0xf0000000) /* slots of the last pool */
#define POOLS weft_array_size(slot_sizes)

/* A payload tries the pools in turn, so the small sizes, which come in floods, have several. */
static const uint32_t slot_sizes[] = {
	2048, 2048, 2048, 4608, 8704, 16384, 32768, GEXI_MAX_MEDIUM
};

static struct pool {
	size_t offset;
	uint32_t free; /* a bit for each slot */
	uint16_t serials[POOL_SLOTS];
	gex_Rank_t receivers[POOL_SLOTS]; /* GEX_RANK_INVALID until the buffer is sent */
} pools[POOLS];

size_t gexi_bounce_space(void)
{
	size_t offset = weft_align_up(POOLS * POOL_SLOTS * sizeof(uint16_t), GASNET_PAGESIZE);

	for (size_t i = 0; i < POOLS; i++) {
		pools[i].offset = offset;
		offset += (size_t)POOL_SLOTS * slot_sizes[i];
	}
	return offset;
}

static _Atomic uint16_t *released_serials(gex_Rank_t sender)
{
	return (_Atomic uint16_t *)gexi_area(sender, GEXI_AREA_BOUNCE);
}

static void find_released(size_t index)
{
	_Atomic uint16_t *released = released_serials(gasneti_mynode) + index * POOL_SLOTS;
	struct pool *pool = &pools[index];
	uint32_t free = 0;

	/* Pairs with the release in gexi_bounce_release. */
	for (unsigned int slot = 0; slot < POOL_SLOTS; slot++)
		free |= (uint32_t)(weft_load_acquire(&released[slot]) == pool->serials[slot])
			<< slot;
	for (unsigned int slot = 0; weft_unlikely(gexi_job.deaths) && slot < POOL_SLOTS; slot++)
		free |= (uint32_t)gexi_is_dead(pool->receivers[slot]) << slot;
	pool->free = free;
}

static bool take_from(size_t index, struct gexi_bounce *bounce, size_t size, uint32_t allowed)
{
	struct pool *pool = &pools[index];
	unsigned int slot;

	if (!(pool->free & allowed) || size >= GEXI_REUSED_SIZE)
		find_released(index);
	if (!(pool->free & allowed))
		return false;
	slot = __builtin_ctz(pool->free);
	pool->free &= pool->free - 1;
	pool->receivers[slot] = GEX_RANK_INVALID;
	*bounce = (struct gexi_bounce){ size, index * POOL_SLOTS + slot, ++pool->serials[slot] };
	return true;
}

bool gexi_bounce_take(struct gexi_bounce *bounce, size_t size, bool may_use_reserve)
{
	bool taken = false;

	gexi_lock();
	for (size_t index = 0; index < POOLS && !taken; index++)
		taken = slot_sizes[index] >= size &&
			take_from(index, bounce, size,
				  index < POOLS - 1 || may_use_reserve ? UINT32_MAX : ~RESERVE);
	gexi_unlock();
	return taken;
}

void *gexi_bounce_address(gex_Rank_t sender, struct gexi_bounce bounce)
{
	size_t index = bounce.slot / POOL_SLOTS;

	return gexi_area(sender, GEXI_AREA_BOUNCE) + pools[index].offset +
	       (size_t)(bounce.slot % POOL_SLOTS) * slot_sizes[index];
}

void gexi_copy_for_neighbours(void *to, const void *from, size_t size)
{
	static _Thread_local struct weft_nontemporal trials;

	if (size < GEXI_SMALLEST_NONTEMPORAL) {
		memcpy(to, from, size);
		return;
	}
	weft_nontemporal_copy(&trials, to, from, size);
	/* After a trial's cached half. On a crowded host, readers find cold caches anyway. */
	if (trials.copies == trials.pause + 1 && !gexi_job.crowded)
		trials.cached_cost /= GEXI_NONTEMPORAL_MARGIN;
}

void gexi_bounce_note_sent(struct gexi_bounce bounce, gex_Rank_t receiver)
{
	const char *next;

	pools[bounce.slot / POOL_SLOTS].receivers[bounce.slot % POOL_SLOTS] = receiver;
	/* While the message travels, claim the start of the next buffer. */
	bounce.slot += (bounce.slot + 1) % POOL_SLOTS ? 1 : 1 - POOL_SLOTS;
	next = gexi_bounce_address(gasneti_mynode, bounce);
	for (size_t offset = 0; offset < MIN(bounce.size, GEXI_PREFETCHED_BYTES);
	     offset += WEFT_LINE)
		weft_prefetch_to_write(next + offset);
}

void gexi_bounce_release(gex_Rank_t sender, struct gexi_bounce bounce)
{
	weft_store_release(&released_serials(sender)[bounce.slot], bounce.serial);
}
