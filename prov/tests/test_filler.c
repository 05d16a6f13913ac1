/* Both ways of filling, and their trials, at every alignment. */
#include "weft/nontemporal.h"

#include <criterion/criterion.h>
#include <string.h>

#define LONGEST (WEFT_NONTEMPORAL_THRESHOLD + 2 * WEFT_LINE)
#define BLANK 0xee

static void check_copy(struct weft_nontemporal filler, size_t offset, size_t length)
{
	_Alignas(WEFT_LINE) unsigned char actual[LONGEST + 2 * WEFT_LINE];
	unsigned char expected[sizeof(actual)], source[LONGEST + 1];

	for (size_t i = 0; i < sizeof(source); i++)
		source[i] = (unsigned char)(i % 199);
	memset(actual, BLANK, sizeof(actual));
	memset(expected, BLANK, sizeof(expected));
	memcpy(expected + offset, source + 1, length);
	weft_nontemporal_copy(&filler, actual + offset, source + 1, length);
	if (memcmp(actual, expected, sizeof(actual)) != 0)
		cr_assert_fail("%zu bytes at offset %zu", length, offset);
}

Test(filler, changes_exactly_the_bytes_asked_for)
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
