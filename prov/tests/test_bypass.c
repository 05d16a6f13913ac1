/* When large messages leave cross-memory attach for the ring, and when they come back. */
#include "shm/bypass.h"

#include <criterion/criterion.h>

#define MIB ((size_t)1 << 20)
#define RING_COST 100000
#define MESSAGES 4000

/* Returns how many messages of a mebibyte took the bypass. */
static unsigned send_all(struct shm_bypass *bypass, uint64_t help_cost, bool far)
{
	struct weft_nontemporal trials = { .cost = RING_COST,
					   .verdict = far ? WEFT_TRIAL_VERDICTS - 1 : 0 };
	unsigned taken = 0;

	for (unsigned i = 0; i < MESSAGES; i++) {
		if (shm_bypass_takes(bypass, &trials, MIB))
			taken++;
		else
			shm_bypass_note_help(bypass, &trials, MIB / 2, help_cost / 2);
	}
	return taken;
}

Test(bypass, is_not_taken_while_copies_are_fast)
{
	cr_assert_eq(send_all(&(struct shm_bypass){ 0 }, RING_COST, true), 0);
}

Test(bypass, is_only_explored_between_near_cores)
{
	cr_assert_lt(send_all(&(struct shm_bypass){ 0 }, 3ULL * RING_COST, false), MESSAGES / 10);
}

Test(bypass, lasts_while_copies_are_slow_and_then_ends)
{
	struct shm_bypass bypass = { 0 };

	cr_assert_gt(send_all(&bypass, 3ULL * RING_COST, true), MESSAGES * 9 / 10);
	send_all(&bypass, RING_COST, true);
	cr_assert_eq(send_all(&bypass, RING_COST, true), 0);
}
