/* The loops that reduce arrays of built-in types. */
#ifndef SHIM_KERNELS_H
#define SHIM_KERNELS_H

#include <stddef.h>

/* right[i] = left[i] (+) right[i] */
typedef void weft_kernel(const void *left, void *right, size_t count, const void *context);

enum weft_number {
	WEFT_INT32,
	WEFT_UINT32,
	WEFT_INT64,
	WEFT_UINT64,
	WEFT_FLOAT,
	WEFT_DOUBLE,
	WEFT_NUMBERS
};

enum weft_operator {
	WEFT_ADD,
	WEFT_MULTIPLY,
	WEFT_MIN,
	WEFT_MAX,
	WEFT_AND,
	WEFT_OR,
	WEFT_XOR,
	WEFT_OPERATORS
};

struct weft_kernels {
	size_t element_size;
	weft_kernel *of[WEFT_OPERATORS]; /* NULL where the type has no such operator */
};

extern const struct weft_kernels weft_kernels[WEFT_NUMBERS];

#endif
