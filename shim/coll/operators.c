/* One loop for each built-in type and operator. */
#include "coll/operators.h"

/* The compiler turns a loop of fixed length into vector instructions even at -O2. */
#define BLOCK 16

/* Integers add and multiply in unsigned arithmetic, whose overflow is defined. */
#define WRAPPING(value)                                                                            \
	_Generic((value), int32_t                                                                  \
		 : (uint32_t)(value), int64_t                                                      \
		 : (uint64_t)(value), default                                                      \
		 : (value))

#define APPLY_ADD(a, b) (WRAPPING(a) + WRAPPING(b))
#define APPLY_MULT(a, b) (WRAPPING(a) * WRAPPING(b))
#define APPLY_MIN(a, b) MIN(a, b)
#define APPLY_MAX(a, b) MAX(a, b)
#define APPLY_AND(a, b) ((a) & (b))
#define APPLY_OR(a, b) ((a) | (b))
#define APPLY_XOR(a, b) ((a) ^ (b))

#define ARITHMETIC(X, name, type)                                                                  \
	X(name, type, ADD) X(name, type, MULT) X(name, type, MIN) X(name, type, MAX)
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
#define DEFINE_ARITHMETIC(name, type) ARITHMETIC(DEFINE, name, type)
#define DEFINE_BITWISE(name, type) BITWISE(DEFINE, name, type)

_GEX_TYPES(DEFINE_ARITHMETIC)
_GEX_INTEGER_TYPES(DEFINE_BITWISE)

#define KEY(type, op) ((uint64_t)(type) << 32 | (op))
#define CHOOSE(name, type, op)                                                                     \
	case KEY(GEX_DT_##name, GEX_OP_##op):                                                      \
		return reduce_##name##_##op;
#define CHOOSE_ARITHMETIC(name, type) ARITHMETIC(CHOOSE, name, type)
#define CHOOSE_BITWISE(name, type) BITWISE(CHOOSE, name, type)

gex_Coll_ReduceFn_t gexi_builtin_operator(gex_DT_t type, gex_OP_t op)
{
	switch (KEY(type, op)) {
		_GEX_TYPES(CHOOSE_ARITHMETIC)
		_GEX_INTEGER_TYPES(CHOOSE_BITWISE)
	default:
		return NULL;
	}
}

size_t gexi_builtin_size(gex_DT_t type)
{
#define SIZE_IF_CHOSEN(name, c_type) size += type == GEX_DT_##name ? sizeof(c_type) : 0;
	size_t size = 0;

	_GEX_TYPES(SIZE_IF_CHOSEN)
	return size;
}
