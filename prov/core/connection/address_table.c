/* An array of addresses with an index by identity, which may mirror a named AV's shared memory. */
#include "core/connection/address_table.h"

#include "base/hash.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>
#include <string.h>

/* A shared index's stamp modulo PHASES. Indices are tried in order, and unused ones have 0. */
enum phase {
	FREE,
	CLAIMED,
	PRESENT,
	PHASES = 4,
};

struct entry {
	struct weft_hash_node node;
	struct weft_identity identity;
	struct weft_address address;
	fi_addr_t index;
	uint32_t stamp;
	struct weft_list removed;
};

struct weft_address_table {
	struct entry **entries;
	size_t capacity;
	size_t first_free; /* every index below it is taken */
	size_t end;        /* no index from here on has ever been taken */
	struct weft_hash by_identity;
	struct weft_list users;
	struct weft_shared_addresses *shared;
	uint64_t insertions_mirrored;
	uint64_t removals_mirrored;
	struct weft_list removed; /* entries that other processes took out */
};

struct weft_address_table *weft_address_table_create(struct weft_shared_addresses *shared)
{
	struct weft_address_table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	weft_hash_init(&table->by_identity);
	weft_list_init(&table->removed);
	weft_list_init(&table->users);
	table->shared = shared;
	return table;
}

void weft_address_table_destroy(struct weft_address_table *table)
{
	struct entry *entry;

	weft_list_for_each_safe(entry, &table->removed, removed)
		free(entry);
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
		     fi_addr_t index, uint32_t stamp)
{
	struct entry *entry = make_room(table, index) ? malloc(sizeof(*entry)) : NULL;

	if (!entry)
		return -FI_ENOMEM;
	entry->address = *address;
	entry->identity = weft_address_identity(&entry->address);
	entry->index = index;
	entry->stamp = stamp;
	weft_hash_insert(&table->by_identity, &entry->node, weft_identity_hash(&entry->identity));
	table->entries[index] = entry;
	table->end = weft_max(table->end, index + 1);
	if (table->by_identity.count == table->end)
		table->first_free = table->end;
	while (entry_at(table, table->first_free))
		table->first_free++;
	return 0;
}

static void take_out(struct weft_address_table *table, struct entry *entry)
{
	weft_hash_remove(&table->by_identity, &entry->node);
	table->entries[entry->index] = NULL;
	table->first_free = weft_min(table->first_free, entry->index);
}

/* Returns false if memory is out. */
static bool mirror_index(struct weft_address_table *table, fi_addr_t index, uint32_t stamp)
{
	struct entry *entry = entry_at(table, index);
	struct weft_address address;

	if (entry && entry->stamp == stamp)
		return true;
	if (entry) {
		take_out(table, entry);
		weft_list_append(&table->removed, &entry->removed);
	}
	if (stamp % PHASES != PRESENT)
		return true;
	address = table->shared->addresses[index];
	/* Partner: the exchange in insert_shared, which comes before the address is overwritten. */
	atomic_thread_fence(memory_order_acquire);
	return stamp != atomic_load(&table->shared->stamps[index]) ||
	       !add_entry(table, &address, index, stamp);
}

/* Follows what other processes have inserted and removed. */
static void mirror(struct weft_address_table *table)
{
	struct weft_shared_addresses *shared = table->shared;
	uint64_t insertions, removals;

	if (!shared)
		return;
	insertions = atomic_load(&shared->insertions);
	removals = atomic_load(&shared->removals);
	if (insertions == table->insertions_mirrored && removals == table->removals_mirrored)
		return;
	for (fi_addr_t index = removals == table->removals_mirrored ? table->first_free : 0;
	     index < WEFT_SHARED_ADDRESS_LIMIT; index++) {
		uint32_t stamp = atomic_load(&shared->stamps[index]);

		if (!stamp)
			break;
		if (!mirror_index(table, index, stamp))
			return;
	}
	table->insertions_mirrored = insertions;
	table->removals_mirrored = removals;
}

static int insert_shared(struct weft_address_table *table, const struct weft_address *address,
			 fi_addr_t *inserted)
{
	struct weft_shared_addresses *shared = table->shared;

	mirror(table);
	for (fi_addr_t index = table->first_free; index < WEFT_SHARED_ADDRESS_LIMIT; index++) {
		uint32_t stamp = atomic_load(&shared->stamps[index]);

		if (stamp % PHASES != FREE ||
		    !atomic_compare_exchange_strong(&shared->stamps[index], &stamp,
						    stamp + CLAIMED))
			continue;
		mirror_index(table, index, stamp);
		if (add_entry(table, address, index, stamp + PRESENT)) {
			atomic_store(&shared->stamps[index], stamp + PHASES);
			return -FI_ENOMEM;
		}
		shared->addresses[index] = *address;
		shared->handles[index] = index;
		atomic_store(&shared->stamps[index], stamp + PRESENT);
		atomic_fetch_add(&shared->insertions, 1);
		*inserted = index;
		return 0;
	}
	return -FI_ENOSPC;
}

int weft_address_table_insert(struct weft_address_table *table, const struct weft_address *address,
			      fi_addr_t *index)
{
	fi_addr_t chosen = table->first_free;
	int error = table->shared ? insert_shared(table, address, &chosen)
				  : add_entry(table, address, chosen, 0);

	if (!error)
		*index = chosen;
	return error;
}

/* Of two processes that remove one address, only the first frees its index. */
static void remove_shared(struct weft_address_table *table, const struct entry *entry)
{
	struct weft_shared_addresses *shared = table->shared;
	_Atomic uint32_t *stamp = &shared->stamps[entry->index];
	uint32_t present = entry->stamp;

	if (!atomic_compare_exchange_strong(stamp, &present, present + 1))
		return;
	shared->handles[entry->index] = FI_ADDR_NOTAVAIL;
	/* 0 would end every search. */
	atomic_store(stamp, weft_max(present - PRESENT + PHASES, PHASES));
	if (atomic_fetch_add(&shared->removals, 1) == table->removals_mirrored)
		table->removals_mirrored++;
}

void weft_address_table_remove(struct weft_address_table *table, fi_addr_t index)
{
	struct entry *entry = table->entries[index];

	if (table->shared)
		remove_shared(table, entry);
	take_out(table, entry);
	free(entry);
}

const struct weft_address *weft_address_table_get(struct weft_address_table *table, fi_addr_t index)
{
	struct entry *entry;

	mirror(table);
	entry = entry_at(table, index);
	return entry ? &entry->address : NULL;
}

fi_addr_t weft_address_table_find(struct weft_address_table *table,
				  const struct weft_identity *identity)
{
	struct entry *entry;

	mirror(table);
	weft_hash_for_each(entry, &table->by_identity, weft_identity_hash(identity), node)
		if (!memcmp(&entry->identity, identity, sizeof(*identity)))
			return entry->index;
	return FI_ADDR_NOTAVAIL;
}

struct weft_list *weft_address_table_users(struct weft_address_table *table)
{
	return &table->users;
}

bool weft_address_table_is_shared(const struct weft_address_table *table)
{
	return table->shared;
}

fi_addr_t weft_address_table_next_removal(struct weft_address_table *table)
{
	struct weft_list *first;
	struct entry *entry;
	fi_addr_t index;

	mirror(table);
	first = weft_list_pop(&table->removed);
	if (!first)
		return FI_ADDR_NOTAVAIL;
	entry = weft_container_of(first, struct entry, removed);
	index = entry->index;
	free(entry);
	return index;
}
