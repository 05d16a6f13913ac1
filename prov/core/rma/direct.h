/* RMA and atomics as loads and stores on a mapping of the peer's region. */
#ifndef WEFT_RMA_DIRECT_H
#define WEFT_RMA_DIRECT_H

#include "core/connection/operation.h"
#include "core/memory/atomic_ops.h"
#include "core/rma/import.h"

/* These three return false, having done nothing, if the peer has closed the region. */

weft_inline bool weft_direct_write(struct weft_domain *domain, const struct weft_import *import,
				   uint64_t address, const void *source, size_t length)
{
	bool live = weft_mapping_enter(&import->mapping);

	/* Keeps writes in order. */
	atomic_thread_fence(memory_order_release);
	if (weft_likely(live))
		weft_copy_bytes(weft_import_pointer(import, address), source, length);
	weft_mapping_leave(&import->mapping);
	domain->stores_unfenced = true;
	return live;
}

weft_inline bool weft_direct_read(struct weft_domain *domain, const struct weft_import *import,
				  uint64_t address, void *destination, size_t length)
{
	bool live = weft_mapping_enter(&import->mapping);

	weft_domain_fence_stores(domain);
	if (weft_likely(live))
		weft_copy_bytes(destination, weft_import_pointer(import, address), length);
	atomic_thread_fence(memory_order_acquire);
	weft_mapping_leave(&import->mapping);
	return live;
}

/* Counters are most of what atomics do, and worth doing without a call. */
weft_inline void weft_direct_add(void *target, const void *operand, void *result)
{
	uint64_t value;

	memcpy(&value, operand, sizeof(value));
	value = atomic_fetch_add((_Atomic uint64_t *)target, value);
	if (result)
		memcpy(result, &value, sizeof(value));
}

/* Also returns false for elements that only the target's own process can update atomically. */
weft_inline bool weft_direct_atomic(struct weft_domain *domain, const struct weft_import *import,
				    uint64_t address, unsigned datatype, unsigned op,
				    const void *operand, const void *compare, void *result,
				    size_t length)
{
	char *target = weft_import_pointer(import, address);
	bool live;

	if (weft_unlikely(!weft_atomic_is_lock_free(target, weft_datatype_sizes[datatype])))
		return false;
	weft_domain_fence_stores(domain);
	live = weft_mapping_enter(&import->mapping);
	if (weft_likely(live) && op == FI_SUM && length == sizeof(uint64_t) &&
	    (datatype == FI_UINT64 || datatype == FI_INT64))
		weft_direct_add(target, operand, result);
	else if (weft_likely(live))
		weft_atomic_functions[datatype][op](
			target, operand, compare, result,
			length >> __builtin_ctz(weft_datatype_sizes[datatype]));
	weft_mapping_leave(&import->mapping);
	return live;
}

#endif
