/* One function for each valid pair of datatype and operation, generated from two tables. */
#include "core/memory/atomic_ops.h"

#include <pthread.h>
#include <string.h>

#define LARGEST_ELEMENT sizeof(long double _Complex)

/* The new value, from the target's `old` one. Integers wrap, since their `wide` is unsigned. */
#define COMPLEX_OPERATIONS(X, ...)                                                                 \
	X(__VA_ARGS__, SUM, ((wide)old + (wide)operand))                                           \
	X(__VA_ARGS__, PROD, ((wide)old * (wide)operand))                                          \
	X(__VA_ARGS__, LOR, (old || operand))                                                      \
	X(__VA_ARGS__, LAND, (old && operand))                                                     \
	X(__VA_ARGS__, LXOR, (!old != !operand))                                                   \
	X(__VA_ARGS__, ATOMIC_READ, old)                                                           \
	X(__VA_ARGS__, ATOMIC_WRITE, operand)                                                      \
	X(__VA_ARGS__, CSWAP, (compare == old ? operand : old))                                    \
	X(__VA_ARGS__, CSWAP_NE, (compare != old ? operand : old))

#define REAL_OPERATIONS(X, ...)                                                                    \
	COMPLEX_OPERATIONS(X, __VA_ARGS__)                                                         \
	X(__VA_ARGS__, MIN, (operand < old ? operand : old))                                       \
	X(__VA_ARGS__, MAX, (operand > old ? operand : old))                                       \
	X(__VA_ARGS__, CSWAP_LE, (compare <= old ? operand : old))                                 \
	X(__VA_ARGS__, CSWAP_LT, (compare < old ? operand : old))                                  \
	X(__VA_ARGS__, CSWAP_GE, (compare >= old ? operand : old))                                 \
	X(__VA_ARGS__, CSWAP_GT, (compare > old ? operand : old))

#define INTEGER_OPERATIONS(X, ...)                                                                 \
	REAL_OPERATIONS(X, __VA_ARGS__)                                                            \
	X(__VA_ARGS__, BOR, (old | operand))                                                       \
	X(__VA_ARGS__, BAND, (old & operand))                                                      \
	X(__VA_ARGS__, BXOR, (old ^ operand))                                                      \
	X(__VA_ARGS__, MSWAP, ((operand & compare) | (old & ~compare)))

#define DATATYPES(X)                                                                               \
	X(INT8, INTEGER, int8_t, uint64_t)                                                         \
	X(UINT8, INTEGER, uint8_t, uint64_t)                                                       \
	X(INT16, INTEGER, int16_t, uint64_t)                                                       \
	X(UINT16, INTEGER, uint16_t, uint64_t)                                                     \
	X(INT32, INTEGER, int32_t, uint64_t)                                                       \
	X(UINT32, INTEGER, uint32_t, uint64_t)                                                     \
	X(INT64, INTEGER, int64_t, uint64_t)                                                       \
	X(UINT64, INTEGER, uint64_t, uint64_t)                                                     \
	X(INT128, INTEGER, __int128_t, __uint128_t)                                                \
	X(UINT128, INTEGER, __uint128_t, __uint128_t)                                              \
	X(FLOAT, REAL, float, float)                                                               \
	X(DOUBLE, REAL, double, double)                                                            \
	X(LONG_DOUBLE, REAL, long double, long double)                                             \
	X(FLOAT_COMPLEX, COMPLEX, float _Complex, float _Complex)                                  \
	X(DOUBLE_COMPLEX, COMPLEX, double _Complex, double _Complex)                               \
	X(LONG_DOUBLE_COMPLEX, COMPLEX, long double _Complex, long double _Complex)

enum number_class {
	INTEGER,
	REAL,
	COMPLEX,
};

/* One element's inputs, and its value before the operation. */
struct element {
	char operand[LARGEST_ELEMENT];
	char compare[LARGEST_ELEMENT];
	char old[LARGEST_ELEMENT];
};

/* A constant wherever it is used, so that the inline functions below fold to one case. */
struct recipe {
	enum fi_op op;
	enum number_class class;
	size_t size;
};

typedef void combine_function(const struct element *element, void *updated);

static pthread_mutex_t wide_element_mutex = PTHREAD_MUTEX_INITIALIZER;

/* Uses the operation's own instruction where there is one, and compare-and-swap otherwise. */
#define DEFINE_WORD_UPDATE(bits)                                                                   \
	weft_inline void update_##bits(struct recipe recipe, combine_function *combine,            \
				       _Atomic uint##bits##_t *word, struct element *element)      \
	{                                                                                          \
		uint##bits##_t operand, old, updated;                                              \
                                                                                                   \
		memcpy(&operand, element->operand, sizeof(operand));                               \
		if (recipe.op == FI_ATOMIC_READ) {                                                 \
			old = atomic_load(word);                                                   \
		} else if (recipe.op == FI_ATOMIC_WRITE) {                                         \
			old = atomic_exchange(word, operand);                                      \
		} else if (recipe.op == FI_SUM && recipe.class == INTEGER) {                       \
			old = atomic_fetch_add(word, operand);                                     \
		} else if (recipe.op == FI_CSWAP && recipe.class == INTEGER) {                     \
			memcpy(&old, element->compare, sizeof(old));                               \
			atomic_compare_exchange_strong(word, &old, operand);                       \
		} else {                                                                           \
			old = weft_load_relaxed(word);                                             \
			do {                                                                       \
				memcpy(element->old, &old, sizeof(old));                           \
				combine(element, &updated);                                        \
			} while (!atomic_compare_exchange_weak(word, &old, updated));              \
		}                                                                                  \
		memcpy(element->old, &old, sizeof(old));                                           \
	}

DEFINE_WORD_UPDATE(8)
DEFINE_WORD_UPDATE(16)
DEFINE_WORD_UPDATE(32)
DEFINE_WORD_UPDATE(64)

static weft_noinline void update_under_mutex(struct recipe recipe, combine_function *combine,
					     void *target, struct element *element)
{
	pthread_mutex_lock(&wide_element_mutex);
	memcpy(element->old, target, recipe.size);
	if (recipe.op != FI_ATOMIC_READ)
		combine(element, target);
	pthread_mutex_unlock(&wide_element_mutex);
}

weft_inline void update(struct recipe recipe, combine_function *combine, void *target,
			struct element *element)
{
	if (weft_unlikely(!weft_atomic_is_lock_free(target, recipe.size)))
		update_under_mutex(recipe, combine, target, element);
	else if (recipe.size == sizeof(uint8_t))
		update_8(recipe, combine, target, element);
	else if (recipe.size == sizeof(uint16_t))
		update_16(recipe, combine, target, element);
	else if (recipe.size == sizeof(uint32_t))
		update_32(recipe, combine, target, element);
	else
		update_64(recipe, combine, target, element);
}

weft_inline void apply(struct recipe recipe, combine_function *combine, char *target,
		       const char *operand, const char *compare, char *result, size_t count)
{
	for (size_t offset = 0; offset < count * recipe.size; offset += recipe.size) {
		struct element element;

		if (recipe.op == FI_ATOMIC_READ)
			memset(element.operand, 0, recipe.size);
		else
			memcpy(element.operand, operand + offset, recipe.size);
		if (recipe.op < FI_CSWAP)
			memset(element.compare, 0, recipe.size);
		else
			memcpy(element.compare, compare + offset, recipe.size);
		update(recipe, combine, target + offset, &element);
		if (result)
			memcpy(result + offset, element.old, recipe.size);
	}
}

#define DEFINE_FUNCTION(datatype, class, type, wide_type, op, expression)                          \
	static inline void combine_##datatype##_##op(const struct element *element, void *updated) \
	{                                                                                          \
		typedef wide_type wide weft_unused;                                                \
		type old, operand, compare;                                                        \
                                                                                                   \
		memcpy(&old, element->old, sizeof(old));                                           \
		memcpy(&operand, element->operand, sizeof(operand));                               \
		memcpy(&compare, element->compare, sizeof(compare));                               \
		old = (type)(expression);                                                          \
		memcpy(updated, &old, sizeof(old));                                                \
	}                                                                                          \
                                                                                                   \
	static void apply_##datatype##_##op(void *target, const void *operand,                     \
					    const void *compare, void *result, size_t count)       \
	{                                                                                          \
		apply((struct recipe){ FI_##op, class, sizeof(type) }, combine_##datatype##_##op,  \
		      target, operand, compare, result, count);                                    \
	}
#define DEFINE_FUNCTIONS(datatype, class, type, wide_type)                                         \
	class##_OPERATIONS(DEFINE_FUNCTION, datatype, class, type, wide_type)

DATATYPES(DEFINE_FUNCTIONS)

#define FUNCTION(datatype, op, expression) [FI_##op] = apply_##datatype##_##op,
#define FUNCTIONS(datatype, class, type, wide_type)                                                \
	[FI_##datatype] = { class##_OPERATIONS(FUNCTION, datatype) },
#define SIZE(datatype, class, type, wide_type) [FI_##datatype] = sizeof(type),

weft_atomic_function *const weft_atomic_functions[WEFT_DATATYPES][WEFT_ATOMIC_OPS] = { DATATYPES(
	FUNCTIONS) };

const uint8_t weft_datatype_sizes[WEFT_DATATYPES] = { DATATYPES(SIZE) };
