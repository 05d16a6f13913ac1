/*
 * Writes and checks message contents, which follow from a serial number. A whole payload is written
 * and read to the last byte; otherwise only its two ends are, which costs next to nothing.
 */
#ifndef BENCH_PAYLOAD_H
#define BENCH_PAYLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void payload_write_whole(char *buffer, size_t size, uint64_t serial);
bool payload_holds_whole(const char *buffer, size_t size, uint64_t serial);

static inline void payload_write(char *buffer, size_t size, uint64_t serial, bool whole)
{
	if (__builtin_expect(whole || size < sizeof(serial), 0)) {
		payload_write_whole(buffer, size, serial);
		return;
	}
	memcpy(buffer, &serial, sizeof(serial));
	if (size >= 2 * sizeof(serial))
		memcpy(buffer + size - sizeof(serial), &serial, sizeof(serial));
}

static inline bool payload_holds(const char *buffer, size_t size, uint64_t serial, bool whole)
{
	if (__builtin_expect(whole || size < sizeof(serial), 0))
		return payload_holds_whole(buffer, size, serial);
	return !memcmp(buffer, &serial, sizeof(serial)) &&
	       (size < 2 * sizeof(serial) ||
		!memcmp(buffer + size - sizeof(serial), &serial, sizeof(serial)));
}

#endif
