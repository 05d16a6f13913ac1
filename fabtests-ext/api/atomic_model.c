/* Widens each datatype to a 128-bit integer or a long double complex, and operates on that. */
#include "atomic_model.h"

#include <complex.h>
#include <math.h>
#include <string.h>

typedef unsigned __int128 bits;

enum kind {
	SIGNED,
	UNSIGNED,
	REAL,
	COMPLEX,
};

/* Only the field that suits the datatype is ever other than zero. */
struct value {
	bits integer;
	long double complex floating;
};

#define EACH_DATATYPE(INTEGER, FLOATING)                                                           \
	INTEGER(FI_INT8, int8_t, SIGNED)                                                           \
	INTEGER(FI_UINT8, uint8_t, UNSIGNED)                                                       \
	INTEGER(FI_INT16, int16_t, SIGNED)                                                         \
	INTEGER(FI_UINT16, uint16_t, UNSIGNED)                                                     \
	INTEGER(FI_INT32, int32_t, SIGNED)                                                         \
	INTEGER(FI_UINT32, uint32_t, UNSIGNED)                                                     \
	INTEGER(FI_INT64, int64_t, SIGNED)                                                         \
	INTEGER(FI_UINT64, uint64_t, UNSIGNED)                                                     \
	INTEGER(FI_INT128, __int128, SIGNED)                                                       \
	INTEGER(FI_UINT128, bits, UNSIGNED)                                                        \
	FLOATING(FI_FLOAT, float, REAL)                                                            \
	FLOATING(FI_DOUBLE, double, REAL)                                                          \
	FLOATING(FI_LONG_DOUBLE, long double, REAL)                                                \
	FLOATING(FI_FLOAT_COMPLEX, float complex, COMPLEX)                                         \
	FLOATING(FI_DOUBLE_COMPLEX, double complex, COMPLEX)                                       \
	FLOATING(FI_LONG_DOUBLE_COMPLEX, long double complex, COMPLEX)

#define CONVERSIONS(name, type, field, wide)                                                       \
	static struct value load_##name(const void *from)                                          \
	{                                                                                          \
		type narrow;                                                                       \
		memcpy(&narrow, from, sizeof(narrow));                                             \
		return (struct value){ .field = (wide)narrow };                                    \
	}                                                                                          \
	static void store_##name(void *to, const struct value *value)                              \
	{                                                                                          \
		type narrow = (type)value->field;                                                  \
		memcpy(to, &narrow, sizeof(narrow));                                               \
	}
#define INTEGER_CONVERSIONS(name, type, kind) CONVERSIONS(name, type, integer, bits)
#define FLOATING_CONVERSIONS(name, type, kind)                                                     \
	CONVERSIONS(name, type, floating, long double complex)
#define DESCRIPTION(name, type, kind) [name] = { sizeof(type), kind, load_##name, store_##name },

EACH_DATATYPE(INTEGER_CONVERSIONS, FLOATING_CONVERSIONS)

static const struct {
	size_t size;
	enum kind kind;
	struct value (*load)(const void *from);
	void (*store)(void *to, const struct value *value);
} types[MODEL_DATATYPES] = { EACH_DATATYPE(DESCRIPTION, DESCRIPTION) };

size_t model_size(enum fi_datatype type)
{
	return types[type].size;
}

bool model_defines(enum fi_datatype type, enum fi_op op)
{
	if (op == FI_BOR || op == FI_BAND || op == FI_BXOR || op == FI_MSWAP)
		return types[type].kind <= UNSIGNED;
	if (op == FI_MIN || op == FI_MAX || (op >= FI_CSWAP_LE && op <= FI_CSWAP_GT))
		return types[type].kind != COMPLEX;
	return true;
}

void model_choose(enum fi_datatype type, void *value, uint64_t *random)
{
	static const long double parts[] = { 0.0L, 1.5L, -3.0L, -0.0L, NAN };
	bits sign = (bits)1 << (8 * types[type].size - 1) % 128;
	bits integers[] = { 0,    1,        -(bits)1,
			    sign, sign - 1, random_next(random) * ((bits)1 << 64 | 3) };
	struct value chosen = { integers[random_below(random, COUNT_OF(integers))], 0 };

	chosen.floating = parts[random_below(random, types[type].kind == REAL ? 5 : 3)];
	if (types[type].kind == COMPLEX)
		chosen.floating += parts[random_below(random, 2)] * I;
	types[type].store(value, &chosen);
}

static bool equal(const struct value *left, const struct value *right)
{
	return left->integer == right->integer && left->floating == right->floating;
}

static bool less(enum kind kind, const struct value *left, const struct value *right)
{
	if (kind == SIGNED)
		return (__int128)left->integer < (__int128)right->integer;
	return left->integer < right->integer || creall(left->floating) < creall(right->floating);
}

static bool truth(const struct value *value)
{
	return !equal(value, &(struct value){ 0 });
}

static struct value from_truth(bool truth)
{
	return (struct value){ truth, truth };
}

static bool replaces(enum kind kind, enum fi_op op, const struct value *old,
		     const struct value *operand, const struct value *compare)
{
	switch (op) {
	case FI_MIN:
		return less(kind, operand, old);
	case FI_MAX:
		return less(kind, old, operand);
	case FI_CSWAP:
		return equal(compare, old);
	case FI_CSWAP_NE:
		return !equal(compare, old);
	case FI_CSWAP_LE:
		return less(kind, compare, old) || equal(compare, old);
	case FI_CSWAP_LT:
		return less(kind, compare, old);
	case FI_CSWAP_GE:
		return less(kind, old, compare) || equal(compare, old);
	case FI_CSWAP_GT:
		return less(kind, old, compare);
	default:
		return op == FI_ATOMIC_WRITE;
	}
}

static struct value combine(enum kind kind, enum fi_op op, const struct value *old,
			    const struct value *operand, const struct value *compare)
{
	bits left = old->integer, right = operand->integer;

	switch (op) {
	case FI_SUM:
		return (struct value){ left + right, old->floating + operand->floating };
	case FI_PROD:
		return (struct value){ left * right, old->floating * operand->floating };
	case FI_LOR:
		return from_truth(truth(old) || truth(operand));
	case FI_LAND:
		return from_truth(truth(old) && truth(operand));
	case FI_LXOR:
		return from_truth(truth(old) != truth(operand));
	case FI_BOR:
		return (struct value){ .integer = left | right };
	case FI_BAND:
		return (struct value){ .integer = left & right };
	case FI_BXOR:
		return (struct value){ .integer = left ^ right };
	case FI_MSWAP:
		return (struct value){ .integer = left ^ ((left ^ right) & compare->integer) };
	default:
		return replaces(kind, op, old, operand, compare) ? *operand : *old;
	}
}

void model_apply(enum fi_datatype type, enum fi_op op, void *target, const void *operand,
		 const void *compare)
{
	struct value values[] = { types[type].load(target), types[type].load(operand),
				  types[type].load(compare) };
	struct value result = combine(types[type].kind, op, &values[0], &values[1], &values[2]);

	types[type].store(target, &result);
}

bool model_same(enum fi_datatype type, const void *left, const void *right)
{
	struct value first = types[type].load(left), second = types[type].load(right);

	return equal(&first, &second) ||
	       (isnan(creall(first.floating)) && isnan(creall(second.floating)));
}
