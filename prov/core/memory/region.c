/* Entry of regions into their domain's table. */
#include "core/memory/region.h"

int weft_region_add(struct weft_domain *domain, struct weft_region *region)
{
	weft_list_init(&region->grants);
	weft_list_init(&region->node.chain);
	/* fi_mr(3): the key of memory that no peer may access need not be unique. */
	if (weft_region_find(domain, region->key))
		return region->access ? -FI_ENOKEY : 0;
	weft_hash_insert(&domain->regions, &region->node, weft_hash_mix(0, region->key));
	return 0;
}

void weft_region_remove(struct weft_domain *domain, struct weft_region *region)
{
	if (!weft_list_empty(&region->node.chain))
		weft_hash_remove(&domain->regions, &region->node);
}
