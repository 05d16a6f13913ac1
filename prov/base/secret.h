/* A keyed hash, whose results tell nothing of the key. */
#ifndef WEFT_BASE_SECRET_H
#define WEFT_BASE_SECRET_H

#include "weft/compiler.h"

struct weft_secret {
	uint64_t words[2];
};

/* SipHash-2-4, on a little-endian processor. */
uint64_t weft_keyed_hash(struct weft_secret key, const void *bytes, size_t length);

#endif
