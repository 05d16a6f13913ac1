/* Slab allocation for object pools. */
#include "base/pool.h"

#include <stdlib.h>

#define SLAB_OBJECTS 64

void weft_pool_init(struct weft_pool *pool, size_t object_size)
{
	*pool = (struct weft_pool){ .object_size = weft_align_up(object_size, 16) };
}

void weft_pool_destroy(struct weft_pool *pool)
{
	while (pool->slabs) {
		struct weft_pool_link *slab = pool->slabs;

		pool->slabs = slab->next;
		free(slab);
	}
	pool->spare = NULL;
}

bool weft_pool_grow(struct weft_pool *pool)
{
	struct weft_pool_link *slab =
		aligned_alloc(WEFT_LINE, WEFT_LINE + SLAB_OBJECTS * pool->object_size);

	if (!slab)
		return false;
	slab->next = pool->slabs;
	pool->slabs = slab;
	for (size_t i = SLAB_OBJECTS; i--;)
		weft_pool_put(pool, (char *)slab + WEFT_LINE + i * pool->object_size);
	return true;
}
