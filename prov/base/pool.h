/* A free list of equal objects that grows in slabs. Not thread-safe. */
#ifndef WEFT_BASE_POOL_H
#define WEFT_BASE_POOL_H

#include "weft/compiler.h"

struct weft_pool_link {
	struct weft_pool_link *next;
};

struct weft_pool {
	struct weft_pool_link *spare;
	struct weft_pool_link *slabs;
	size_t object_size;
};

void weft_pool_init(struct weft_pool *pool, size_t object_size);
/* Frees every object, whether or not it was put back. */
void weft_pool_destroy(struct weft_pool *pool);
bool weft_pool_grow(struct weft_pool *pool);

/* Returns an uninitialised object, or NULL when memory is out. */
weft_inline void *weft_pool_get(struct weft_pool *pool)
{
	struct weft_pool_link *object;

	if (weft_unlikely(!pool->spare) && !weft_pool_grow(pool))
		return NULL;
	object = pool->spare;
	pool->spare = object->next;
	return object;
}

weft_inline void weft_pool_put(struct weft_pool *pool, void *object)
{
	struct weft_pool_link *link = object;

	link->next = pool->spare;
	pool->spare = link;
}

#endif
