/* Both ways of copying at every alignment, and the choice between them. */
#include "weft/nontemporal.h"

#include <criterion/criterion.h>
#include <string.h>

#define LONGEST (WEFT_NONTEMPORAL_THRESHOLD + 2 * WEFT_LINE)
#define BLANK 0xee

static void check_copy(struct weft_nontemporal trials, size_t offset, size_t length)
{
	_Alignas(WEFT_LINE) unsigned char actual[LONGEST + 2 * WEFT_LINE];
	unsigned char expected[sizeof(actual)], source[LONGEST + 1];

	for (size_t i = 0; i < sizeof(source); i++)
		source[i] = (unsigned char)(i % 199);
	memset(actual, BLANK, sizeof(actual));
	memset(expected, BLANK, sizeof(expected));
	memcpy(expected + offset, source + 1, length);
	weft_nontemporal_copy(&trials, actual + offset, source + 1, length);
	if (memcmp(actual, expected, sizeof(actual)) != 0)
		cr_assert_fail("%zu bytes at offset %zu", length, offset);
}

Test(nontemporal, changes_exactly_the_bytes_asked_for)
{
	static const struct weft_nontemporal states[] = {
		{ .pause = 1 },
		{ .pause = 1, .verdict = WEFT_TRIAL_VERDICTS - 1 },
		{ .pause = 1, .copies = 1 },
		{ .pause = 1, .copies = 2 },
	};

	for (size_t state = 0; state < weft_array_size(states); state++)
		for (size_t offset = 0; offset < WEFT_LINE; offset++)
			for (size_t length = WEFT_NONTEMPORAL_THRESHOLD - 1; length <= LONGEST;
			     length++)
				check_copy(states[state], offset, length);
}

static void try_often(struct weft_nontemporal *trials, unsigned count, uint64_t cached,
		      uint64_t nontemporal)
{
	while (count--) {
		trials->cached_cost = cached;
		weft_nontemporal_judge(trials, nontemporal);
	}
}

Test(nontemporal, follows_the_faster_way_but_not_one_stray_trial)
{
	struct weft_nontemporal trials = { 0 };

	try_often(&trials, 1, 300, 100);
	cr_assert_not(weft_nontemporal_wins(&trials));
	try_often(&trials, 10, 300, 100);
	cr_assert(weft_nontemporal_wins(&trials));
	try_often(&trials, 1, 300, 100000);
	cr_assert(weft_nontemporal_wins(&trials));
	cr_assert_lt(trials.cost, 200);
	try_often(&trials, 10, 50, 100);
	cr_assert_not(weft_nontemporal_wins(&trials));
}

Test(nontemporal, trials_grow_rare_while_they_agree)
{
	struct weft_nontemporal trials = { 0 };

	try_often(&trials, 20, 50, 100);
	cr_assert_geq(trials.pause, 100);
	try_often(&trials, 1, 300, 100);
	cr_assert_lt(trials.pause, 10);
}
