/* Whole payloads: every word differs with its position, so a misplaced chunk is caught too. */
#include "payload.h"

/* Odd, so that the low byte changes from word to word and from serial to serial. */
#define STEP 0x9e3779b97f4a7c15u

typedef uint64_t pair __attribute__((vector_size(16)));

static inline pair first_pair(uint64_t serial)
{
	return (pair){ serial * STEP, ~serial * (STEP + 2) };
}

void payload_write_whole(char *buffer, size_t size, uint64_t serial)
{
	pair words = first_pair(serial), tail;
	size_t done = 0;

#pragma GCC unroll 4
	for (; done < size - size % sizeof(words); done += sizeof(words), words += STEP + 4)
		memcpy(buffer + done, &words, sizeof(words));
	tail = words;
	memcpy(buffer + done, &tail, size - done);
}

bool payload_holds_whole(const char *buffer, size_t size, uint64_t serial)
{
	pair words = first_pair(serial), difference = { 0, 0 }, found, tail;
	size_t done = 0;

#pragma GCC unroll 4
	for (; done < size - size % sizeof(words); done += sizeof(words), words += STEP + 4) {
		memcpy(&found, buffer + done, sizeof(found));
		difference |= found ^ words;
	}
	tail = words;
	return !(difference[0] | difference[1]) && !memcmp(buffer + done, &tail, size - done);
}
