/* Atomic operations on memory that this process can address. */
#ifndef WEFT_MEMORY_ATOMIC_OPS_H
#define WEFT_MEMORY_ATOMIC_OPS_H

#include "weft/compiler.h"

#include <rdma/fi_domain.h>

#define WEFT_DATATYPES (FI_UINT128 + 1)
#define WEFT_ATOMIC_OPS (FI_MSWAP + 1)

/*
 * Applies an operation to `count` elements, each atomically. No pointer need be aligned.
 * `result` is NULL unless the old values are wanted; `operand` and `compare` are read only by
 * operations that have them.
 */
typedef void weft_atomic_function(void *target, const void *operand, const void *compare,
				  void *result, size_t count);

/* NULL where the pair is not valid. */
extern weft_atomic_function *const weft_atomic_functions[WEFT_DATATYPES][WEFT_ATOMIC_OPS];
extern const uint8_t weft_datatype_sizes[WEFT_DATATYPES];

weft_inline weft_atomic_function *weft_atomic_lookup(unsigned datatype, unsigned op)
{
	return datatype < WEFT_DATATYPES && op < WEFT_ATOMIC_OPS
		       ? weft_atomic_functions[datatype][op]
		       : NULL;
}

/*
 * Whether the processor's own instructions do the work, so that other processes may share the
 * word. All other elements are guarded by a mutex of this process.
 */
weft_inline bool weft_atomic_is_lock_free(const void *target, size_t element_size)
{
	return element_size <= sizeof(uint64_t) && !((uintptr_t)target & (element_size - 1));
}

#endif
