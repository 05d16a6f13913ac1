/* Growth of hash tables. */
#include "base/hash.h"

#include <stdlib.h>

void weft_hash_init(struct weft_hash *table)
{
	weft_list_init(&table->first_bucket);
	table->buckets = &table->first_bucket;
	table->mask = 0;
	table->count = 0;
}

void weft_hash_destroy(struct weft_hash *table)
{
	if (table->mask)
		free(table->buckets);
	weft_hash_init(table);
}

static void grow(struct weft_hash *table)
{
	size_t size = (table->mask + 1) * 4;
	struct weft_list *buckets = aligned_alloc(WEFT_LINE, size * sizeof(*buckets));
	struct weft_hash_node *node;

	if (!buckets)
		return;
	for (size_t i = 0; i < size; i++)
		weft_list_init(&buckets[i]);
	for (size_t i = 0; i <= table->mask; i++)
		weft_list_drain(node, &table->buckets[i], chain)
			weft_list_append(&buckets[node->hash & (size - 1)], &node->chain);
	if (table->mask)
		free(table->buckets);
	table->buckets = buckets;
	table->mask = size - 1;
}

void weft_hash_insert(struct weft_hash *table, struct weft_hash_node *node, uint64_t hash)
{
	if (table->count++ > table->mask)
		grow(table);
	node->hash = hash;
	weft_list_append(&table->buckets[hash & table->mask], &node->chain);
}
