/* Reads a fuzzer's input as a series of choices. Past its end, every choice is zero. */
#ifndef WEFT_FUZZ_INPUT_H
#define WEFT_FUZZ_INPUT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                         \
	((condition) ? (void)0                                                                     \
		     : (fprintf(stderr, "%s:%d: false: %s\n", __FILE__, __LINE__, #condition),     \
			abort()))

struct input {
	const uint8_t *next;
	size_t left;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline uint8_t take_byte(struct input *input)
{
	if (!input->left)
		return 0;
	input->left--;
	return *input->next++;
}

static inline void take_bytes(struct input *input, void *bytes, size_t size)
{
	for (size_t index = 0; index < size; index++)
		((uint8_t *)bytes)[index] = take_byte(input);
}

/* One byte gives a small number or one near a power of two, as most fields of a packet need. */
static inline uint64_t take_word(struct input *input)
{
	uint8_t code = take_byte(input);
	uint64_t word = 0;

	if (code < 64)
		return code;
	if (code < 192)
		return (1ULL << code % 64) - code / 128;
	if (code < 224)
		return -(uint64_t)(code - 191);
	take_bytes(input, &word, 1 + code % 8);
	return word;
}

static inline void take_words(struct input *input, void *bytes, size_t size)
{
	uint64_t word = 0;

	for (size_t index = 0; index < size; index++, word >>= 8) {
		if (index % 8 == 0)
			word = take_word(input);
		((uint8_t *)bytes)[index] = (uint8_t)word;
	}
}

#endif
