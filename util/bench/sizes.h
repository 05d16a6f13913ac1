/* Lists and ranges of message sizes. */
#ifndef BENCH_SIZES_H
#define BENCH_SIZES_H

#include <weft/size.h>

#define SIZES_MAX_COUNT 512
#define SIZES_LARGEST ((size_t)16 << 30)

struct sizes {
	size_t values[SIZES_MAX_COUNT];
	size_t count;
};

/*
 * Reads a list of sizes ("8, 1.5K, 64 MB") and ranges: FROM:TO doubles, and FROM:TO:N takes N steps
 * to double. Returns NULL, or what is wrong.
 */
const char *sizes_parse(const char *text, struct sizes *sizes);

#endif
