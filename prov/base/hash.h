/*
 * An intrusive hash table. Callers compute hashes and compare keys; nodes of equal hash are
 * found in the order of their insertion.
 */
#ifndef WEFT_BASE_HASH_H
#define WEFT_BASE_HASH_H

#include "base/list.h"

struct weft_hash_node {
	struct weft_list chain;
	uint64_t hash;
};

/* Holds pointers into itself, so it cannot be moved. */
struct weft_hash {
	struct weft_list *buckets;
	size_t mask;
	size_t count;
	struct weft_list first_bucket;
};

weft_inline uint64_t weft_hash_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word ^ (word >> 32)) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 32);
}

/* No two pointers have the same hash. */
weft_inline uint64_t weft_hash_pointer(const void *pointer)
{
	return weft_hash_mix(0, (uintptr_t)pointer);
}

void weft_hash_init(struct weft_hash *table);
void weft_hash_destroy(struct weft_hash *table);
/* Cannot fail: without memory to grow, chains get longer. */
void weft_hash_insert(struct weft_hash *table, struct weft_hash_node *node, uint64_t hash);

weft_inline void weft_hash_remove(struct weft_hash *table, struct weft_hash_node *node)
{
	weft_list_unlink(&node->chain);
	table->count--;
}

/* Returns the first node with `hash` that follows `after` (NULL: the first of all), or NULL. */
weft_inline struct weft_hash_node *weft_hash_find(const struct weft_hash *table, uint64_t hash,
						  const struct weft_hash_node *after)
{
	const struct weft_list *bucket = &table->buckets[hash & table->mask];

	for (struct weft_list *at = after ? after->chain.next : bucket->next; at != bucket;
	     at = at->next) {
		struct weft_hash_node *node = weft_container_of(at, struct weft_hash_node, chain);

		if (node->hash == hash)
			return node;
	}
	return NULL;
}

/* Visits the items whose node has the given hash. `item` is a pointer that the caller declares. */
#define weft_hash_for_each(item, table, wanted, member)                                            \
	for (struct weft_hash_node *item##_node = weft_hash_find(table, wanted, NULL);             \
	     item##_node &&                                                                        \
	     ((item) = weft_container_of(item##_node, __typeof__(*(item)), member), true);         \
	     item##_node = weft_hash_find(table, item##_node->hash, item##_node))

#endif
