/* Registered memory, by key. Registering neither pins nor inspects it. */
#ifndef WEFT_MEMORY_REGION_H
#define WEFT_MEMORY_REGION_H

#include "core/completion/counter.h"
#include "core/wire.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>

struct weft_region {
	struct weft_hash_node node;
	uint64_t key;
	struct weft_extent extent; /* as peers address it */
	uintptr_t base;
	unsigned access;              /* enum weft_access that peers have */
	struct weft_counter *counter; /* of remote writes */
	struct weft_list grants;
	uint64_t lease; /* names its pages from its first grant until a refresh; else 0 */
	bool wholly_mapped;
};

/* Returns -FI_ENOKEY if the key is taken. */
int weft_region_add(struct weft_domain *domain, struct weft_region *region);
void weft_region_remove(struct weft_domain *domain, struct weft_region *region);

weft_inline struct weft_region *weft_region_find(struct weft_domain *domain, uint64_t key)
{
	struct weft_region *region;

	weft_hash_for_each(region, &domain->regions, weft_hash_mix(0, key), node)
		if (region->key == key)
			return region;
	return NULL;
}

weft_inline char *weft_region_pointer(const struct weft_region *region, uint64_t address)
{
	return (char *)(region->base + (address - region->extent.start));
}

/* The one check of key, bounds and rights at a target. */
weft_inline enum weft_refusal weft_region_check(struct weft_domain *domain,
						const struct weft_span *span, unsigned access,
						struct weft_region **region)
{
	*region = weft_region_find(domain, span->key);
	if (weft_unlikely(!*region))
		return WEFT_REFUSED_KEY;
	if (weft_unlikely(!weft_extent_holds(&(*region)->extent, span->address, span->length)))
		return WEFT_REFUSED_RANGE;
	return weft_likely(!(access & ~(*region)->access)) ? WEFT_ACCEPTED : WEFT_REFUSED_RIGHTS;
}

/* The rights that a request needs. */
weft_inline unsigned weft_request_access(const struct weft_request *request)
{
	if (request->action == WEFT_ACTION_FETCH && request->op != FI_ATOMIC_READ)
		return WEFT_ACCESS_READ | WEFT_ACCESS_WRITE;
	return request->action == WEFT_ACTION_WRITE || request->action == WEFT_ACTION_ATOMIC
		       ? WEFT_ACCESS_WRITE
		       : WEFT_ACCESS_READ;
}

#endif
