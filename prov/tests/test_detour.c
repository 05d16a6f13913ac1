/* When large messages leave cross-memory attach for the ring, and when they come back. */
#include "shm/bypass.h"

#include <criterion/criterion.h>

#define MIB ((size_t)1 << 20)
#define RING_COST 100000
#define MESSAGES 4000

/* Returns how many messages of a mebibyte took the detour. */
static unsigned send_all(struct shm_detour *detour, uint64_t help_cost, bool far)
{
	struct weft_nontemporal filler = { .cost = RING_COST,
					   .verdict = far ? WEFT_TRIAL_VERDICTS - 1 : 0 };
	unsigned taken = 0;

	for (unsigned i = 0; i < MESSAGES; i++) {
		if (shm_detour_takes(detour, &filler, MIB))
			taken++;
		else
			shm_detour_note_help(detour, &filler, MIB / 2, help_cost / 2);
	}
	return taken;
}

Test(detour, is_not_taken_while_copies_are_fast)
{
	cr_assert_eq(send_all(&(struct shm_detour){ 0 }, RING_COST, true), 0);
}

Test(detour, is_only_explored_between_near_cores)
{
	cr_assert_lt(send_all(&(struct shm_detour){ 0 }, 3ULL * RING_COST, false), MESSAGES / 10);
}

Test(detour, lasts_while_copies_are_slow_and_then_ends)
{
	struct shm_detour detour = { 0 };

	cr_assert_gt(send_all(&detour, 3ULL * RING_COST, true), MESSAGES * 9 / 10);
	send_all(&detour, RING_COST, true);
	cr_assert_eq(send_all(&detour, RING_COST, true), 0);
}
