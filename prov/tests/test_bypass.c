/* When large messages leave cross-memory attach for the ring, and when they come back. */
#include "shm/bypass.h"

#include <criterion/criterion.h>

#define MIB ((size_t)1 << 20)
#define RING_COST 100000
#define MESSAGES 4000

/* Returns how many messages of a mebibyte took the bypass. */
static unsigned send_all(struct shm_bypass *bypass, uint64_t help_cost)
{
	struct weft_nontemporal trials = { .cost = RING_COST };
	unsigned taken = 0;

	for (unsigned i = 0; i < MESSAGES; i++) {
		if (shm_bypass_takes(bypass, &trials, MIB))
			taken++;
		else
			shm_bypass_note_copy(bypass, &trials, MIB / 2, help_cost / 2);
	}
	return taken;
}

Test(bypass, is_not_taken_while_copies_are_fast)
{
	cr_assert_eq(send_all(&(struct shm_bypass){ 0 }, RING_COST), 0);
}

Test(bypass, stays_away_from_a_sender_that_computes)
{
	struct weft_nontemporal trials = { .cost = RING_COST };
	struct shm_bypass bypass = { 0 };
	unsigned taken = 0;

	for (unsigned i = 0; i < MESSAGES; i++) {
		if (shm_bypass_takes(&bypass, &trials, MIB)) {
			taken++;
			bypass.background_bytes += MIB;
		} else {
			shm_bypass_note_copy(&bypass, &trials, MIB, 3ULL * RING_COST);
		}
	}
	cr_assert_gt(taken, 0);
	cr_assert_lt(taken, MESSAGES / 100);
}

Test(bypass, lasts_while_copies_are_slow_and_then_ends)
{
	struct shm_bypass bypass = { 0 };

	cr_assert_gt(send_all(&bypass, 3ULL * RING_COST), MESSAGES * 9 / 10);
	send_all(&bypass, RING_COST);
	cr_assert_eq(send_all(&bypass, RING_COST), 0);
}
