/* fi_atomic(3)'s definitions, worked out in wide arithmetic and apart from any provider's code. */
#ifndef WEFT_TEST_ATOMIC_MODEL_H
#define WEFT_TEST_ATOMIC_MODEL_H

#include "../harness/memory.h"

#define MODEL_DATATYPES (FI_UINT128 + 1)
#define MODEL_OPERATIONS (FI_MSWAP + 1)
#define MODEL_WIDEST 32

size_t model_size(enum fi_datatype type);
bool model_defines(enum fi_datatype type, enum fi_op op);
/* Picks from few values, so that comparisons tie often and floating point is exact. */
void model_choose(enum fi_datatype type, void *value, uint64_t *random);
void model_apply(enum fi_datatype type, enum fi_op op, void *target, const void *operand,
		 const void *compare);
/* Compares values, since a long double has padding. */
bool model_same(enum fi_datatype type, const void *left, const void *right);

#endif
