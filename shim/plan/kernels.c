/* One loop for each built-in type and operator. */
#include "plan/kernels.h"

#include <stdint.h>

/* The compiler turns a loop of fixed length into vector instructions even at -O2. */
#define BLOCK 16

/* Integers add and multiply in unsigned arithmetic, whose overflow is defined. */
#define WRAPPING(value)                                                                            \
	_Generic((value), int32_t                                                                  \
		 : (uint32_t)(value), int64_t                                                      \
		 : (uint64_t)(value), default                                                      \
		 : (value))

#define APPLY_ADD(a, b) (WRAPPING(a) + WRAPPING(b))
#define APPLY_MULTIPLY(a, b) (WRAPPING(a) * WRAPPING(b))
#define APPLY_MIN(a, b) ((a) < (b) ? (a) : (b))
#define APPLY_MAX(a, b) ((a) > (b) ? (a) : (b))
#define APPLY_AND(a, b) ((a) & (b))
#define APPLY_OR(a, b) ((a) | (b))
#define APPLY_XOR(a, b) ((a) ^ (b))

#define ARITHMETIC(X, name, type)                                                                  \
	X(name, type, ADD) X(name, type, MULTIPLY) X(name, type, MIN) X(name, type, MAX)
#define BITWISE(X, name, type) X(name, type, AND) X(name, type, OR) X(name, type, XOR)

#define DEFINE(name, type, op)                                                                     \
	static void reduce_##name##_##op(const void *restrict left, void *restrict right,          \
					 size_t count, const void *unused)                         \
	{                                                                                          \
		const __typeof__(type) *a = left;                                                  \
		__typeof__(type) *b = right;                                                       \
                                                                                                   \
		(void)unused;                                                                      \
		for (; count >= BLOCK; count -= BLOCK, a += BLOCK, b += BLOCK)                     \
			for (size_t i = 0; i < BLOCK; i++)                                         \
				b[i] = APPLY_##op(a[i], b[i]);                                     \
		for (size_t i = 0; i < count; i++)                                                 \
			b[i] = APPLY_##op(a[i], b[i]);                                             \
	}
#define ENTRY(name, type, op) [WEFT_##op] = reduce_##name##_##op,
#define INTEGER(X, name, type) ARITHMETIC(X, name, type) BITWISE(X, name, type)

/* clang-format off */
#define NUMBERS(X) \
	X(INTEGER, INT32, int32_t) X(INTEGER, UINT32, uint32_t) X(INTEGER, INT64, int64_t) \
	X(INTEGER, UINT64, uint64_t) X(ARITHMETIC, FLOAT, float) X(ARITHMETIC, DOUBLE, double)
#define LOOPS(operators, name, type) operators(DEFINE, name, type)
#define ROW(operators, name, type) [WEFT_##name] = { sizeof(type), { operators(ENTRY, name, type) } },

NUMBERS(LOOPS)

const struct weft_kernels weft_kernels[WEFT_NUMBERS] = { NUMBERS(ROW) };
/* clang-format on */
