/* An array of addresses with an index by identity, which may mirror a named AV's shared memory. */
#include "core/address_table.h"

#include "base/hash.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>
#include <string.h>

struct entry {
	struct weft_hash_node node;
	struct weft_identity identity;
	struct weft_address address;
	fi_addr_t index;
};

struct weft_address_table {
	struct entry **entries;
	size_t capacity;
	size_t first_free; /* every index below it is taken */
	struct weft_hash by_identity;
	struct weft_shared_addresses *shared;
	uint64_t insertions_mirrored;
};

struct weft_address_table *weft_address_table_create(struct weft_shared_addresses *shared)
{
	struct weft_address_table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	weft_hash_init(&table->by_identity);
	table->shared = shared;
	return table;
}

void weft_address_table_destroy(struct weft_address_table *table)
{
	for (size_t index = 0; index < table->capacity; index++)
		free(table->entries[index]);
	weft_hash_destroy(&table->by_identity);
	free(table->entries);
	free(table);
}

static struct entry *entry_at(const struct weft_address_table *table, fi_addr_t index)
{
	return index < table->capacity ? table->entries[index] : NULL;
}

static bool make_room(struct weft_address_table *table, fi_addr_t index)
{
	size_t capacity = 2 * index + 16;
	struct entry **grown;

	if (index < table->capacity)
		return true;
	grown = reallocarray(table->entries, capacity, sizeof(*grown));
	if (!grown)
		return false;
	memset(grown + table->capacity, 0, (capacity - table->capacity) * sizeof(*grown));
	table->entries = grown;
	table->capacity = capacity;
	return true;
}

static int add_entry(struct weft_address_table *table, const struct weft_address *address,
		     fi_addr_t index)
{
	struct entry *entry = make_room(table, index) ? malloc(sizeof(*entry)) : NULL;

	if (!entry)
		return -FI_ENOMEM;
	entry->address = *address;
	entry->identity = weft_address_identity(&entry->address);
	entry->index = index;
	weft_hash_insert(&table->by_identity, &entry->node, weft_identity_hash(&entry->identity));
	table->entries[index] = entry;
	while (entry_at(table, table->first_free))
		table->first_free++;
	return 0;
}

/* Partner: the release in publish. Any process of a named AV may have removed the address. */
static bool is_present(const struct weft_address_table *table, fi_addr_t index)
{
	return !table->shared || weft_load_acquire(&table->shared->present[index]);
}

/* Copies what other processes have inserted. */
static void mirror(struct weft_address_table *table)
{
	struct weft_shared_addresses *shared = table->shared;
	uint64_t insertions, claimed;

	if (!shared)
		return;
	insertions = atomic_load(&shared->insertions);
	if (insertions == table->insertions_mirrored)
		return;
	claimed = weft_min(atomic_load(&shared->claimed), WEFT_SHARED_ADDRESS_LIMIT);
	for (fi_addr_t index = table->first_free; index < claimed; index++)
		if (!entry_at(table, index) && is_present(table, index) &&
		    add_entry(table, &shared->addresses[index], index))
			return;
	table->insertions_mirrored = insertions;
}

static void publish(struct weft_shared_addresses *shared, const struct weft_address *address,
		    fi_addr_t index)
{
	shared->addresses[index] = *address;
	shared->handles[index] = index;
	weft_store_release(&shared->present[index], true);
	atomic_fetch_add(&shared->insertions, 1);
}

int weft_address_table_insert(struct weft_address_table *table, const struct weft_address *address,
			      fi_addr_t *index)
{
	struct weft_shared_addresses *shared = table->shared;
	fi_addr_t chosen = shared ? atomic_fetch_add(&shared->claimed, 1) : table->first_free;
	int error;

	if (shared && chosen >= WEFT_SHARED_ADDRESS_LIMIT)
		return -FI_ENOSPC;
	error = add_entry(table, address, chosen);
	if (error)
		return error;
	if (shared)
		publish(shared, address, chosen);
	*index = chosen;
	return 0;
}

void weft_address_table_remove(struct weft_address_table *table, fi_addr_t index)
{
	struct entry *entry = table->entries[index];

	if (table->shared) {
		weft_store_release(&table->shared->present[index], false);
		table->shared->handles[index] = FI_ADDR_NOTAVAIL;
	}
	weft_hash_remove(&table->by_identity, &entry->node);
	free(entry);
	table->entries[index] = NULL;
	table->first_free = weft_min(table->first_free, index);
}

const struct weft_address *weft_address_table_get(struct weft_address_table *table, fi_addr_t index)
{
	struct entry *entry;

	mirror(table);
	entry = entry_at(table, index);
	return entry && is_present(table, index) ? &entry->address : NULL;
}

fi_addr_t weft_address_table_find(struct weft_address_table *table,
				  const struct weft_identity *identity)
{
	struct entry *entry;

	mirror(table);
	weft_hash_for_each(entry, &table->by_identity, weft_identity_hash(identity), node)
		if (!memcmp(&entry->identity, identity, sizeof(*identity)) &&
		    is_present(table, entry->index))
			return entry->index;
	return FI_ADDR_NOTAVAIL;
}
