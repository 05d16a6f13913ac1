/* Asks for grants, keeps them as imports, and maps those that are used often. */
#include "core/rma/import.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>

static uint64_t hash_of(uint64_t key, uint64_t index)
{
	return weft_hash_mix(weft_hash_mix(0, key), index);
}

static uint64_t index_of(const struct weft_connection *connection, uint64_t address)
{
	unsigned shift = connection->link->transport->grant_shift;

	return shift ? address >> shift : 0;
}

static struct weft_import *find(struct weft_connection *connection, uint64_t key, uint64_t index)
{
	struct weft_import *import;

	weft_hash_for_each(import, &connection->imports.index, hash_of(key, index), node)
		if (import->grant.name.key == key && import->grant.name.index == index)
			return import;
	return NULL;
}

struct weft_import *weft_import_find(struct weft_connection *connection, uint64_t key,
				     uint64_t address)
{
	return find(connection, key, index_of(connection, address));
}

static struct weft_import *ask(struct weft_connection *connection, uint64_t key, uint64_t index)
{
	struct weft_import *import = calloc(1, sizeof(*import));

	if (!import)
		return NULL;
	import->grant.name = (struct weft_grant_name){ .key = key, .index = index };
	import->connection = connection;
	weft_list_init(&import->mapped_entry);
	weft_list_append(&connection->imports.live, &import->entry);
	weft_hash_insert(&connection->imports.index, &import->node, hash_of(key, index));
	weft_outbox_send(connection, WEFT_ASK, &import->grant.name, sizeof(import->grant.name),
			 WEFT_PACKET_URGENT);
	return import;
}

struct weft_import *weft_import_need(struct weft_connection *connection, uint64_t key,
				     uint64_t address)
{
	struct weft_import *import = weft_import_find(connection, key, address);

	if (import || !connection->link->transport->copy)
		return import;
	if (connection->imports.ask_pause) {
		connection->imports.ask_pause--;
		return NULL;
	}
	return ask(connection, key, index_of(connection, address));
}

static void map(struct weft_import *import)
{
	struct weft_link *link = import->connection->link;
	WEFT_NO_CANCELLATION;
	bool asked = !link->transport->map(link, &import->grant.descriptor,
					   import->grant.extent.length, import->grant.name.key);

	import->connection->imports.maps_asked += asked;
	import->map_state = asked ? WEFT_MAP_ASKED : WEFT_MAP_SETTLED;
}

void weft_import_use(struct weft_import *import, size_t length)
{
	const struct weft_connection *connection = import->connection;
	bool spent = connection->endpoint->domain->mapping_count == WEFT_MAPPING_BUDGET;

	if (import->map_state != WEFT_MAP_UNTRIED || !connection->link->transport->map)
		return;
	import->uses += 1 + length / WEFT_BYTES_A_USE;
	if ((import->grant.access & WEFT_ACCESS_FIXED) &&
	    connection->imports.maps_asked < WEFT_MAPS_ASKED_LIMIT &&
	    import->uses >= (spent ? WEFT_USES_BEFORE_EVICTING : WEFT_USES_BEFORE_MAPPING))
		map(import);
}

static void forget_recent(struct weft_import *import)
{
	struct weft_import **recent =
		weft_import_recent(import->connection, import->grant.name.key);

	if (*recent == import)
		*recent = NULL;
}

static void release_from_budget(struct weft_import *import)
{
	import->connection->endpoint->domain->mapping_count -=
		!weft_list_empty(&import->mapped_entry);
	weft_list_remove(&import->mapped_entry);
}

static void unmap(struct weft_import *import)
{
	release_from_budget(import);
	forget_recent(import);
	if (import->mapping.pointer)
		import->unmap(&import->mapping);
	import->mapping.pointer = NULL;
	import->map_state = WEFT_MAP_UNTRIED;
	import->direct_access = 0;
	import->uses = 0;
}

static void charge_to_budget(struct weft_import *import)
{
	struct weft_domain *domain = import->connection->endpoint->domain;

	if (domain->mapping_count == WEFT_MAPPING_BUDGET)
		unmap(weft_list_first(&domain->mappings, struct weft_import, mapped_entry));
	domain->mapping_count++;
	weft_list_append(&domain->mappings, &import->mapped_entry);
}

void weft_import_mapped(struct weft_connection *connection, uint64_t key,
			const struct weft_descriptor *descriptor,
			const struct weft_mapping *mapping)
{
	struct weft_import *import = find(connection, key, 0);

	connection->imports.maps_asked -= !!connection->imports.maps_asked;
	if (mapping && import && mapping->length < import->grant.extent.length) {
		connection->link->transport->unmap(mapping);
		mapping = NULL;
	}
	if (!import || import->map_state != WEFT_MAP_ASKED ||
	    memcmp(&import->grant.descriptor, descriptor, sizeof(*descriptor)) != 0) {
		if (mapping)
			connection->link->transport->unmap(mapping);
		return;
	}
	import->map_state = WEFT_MAP_SETTLED;
	if (!mapping)
		return;
	import->mapping = *mapping;
	import->unmap = connection->link->transport->unmap;
	if (weft_import_is_direct(import) && !import->grant.notify)
		import->direct_access = import->grant.access;
	if (!import->pointer_wanted)
		charge_to_budget(import);
}

static void destroy(struct weft_import *import)
{
	weft_list_unlink(&import->entry);
	unmap(import);
	free(import);
}

/* Keeps new operations from finding the import. */
static void withdraw(struct weft_connection *connection, struct weft_import *import)
{
	if (!import->revoked)
		weft_hash_remove(&connection->imports.index, &import->node);
	import->revoked = true;
	forget_recent(import);
}

static void drop(struct weft_connection *connection, struct weft_import *import)
{
	withdraw(connection, import);
	if (!import->kept) {
		destroy(import);
		return;
	}
	weft_list_unlink(&import->entry);
	weft_list_append(&connection->imports.kept, &import->entry);
}

static void release(struct weft_connection *connection, struct weft_import *import)
{
	if (connection->link->transport->grant_shift)
		weft_outbox_send(connection, WEFT_RELEASE, &import->grant.name,
				 sizeof(import->grant.name), WEFT_PACKET_URGENT);
	drop(connection, import);
}

void weft_import_end_copy(struct weft_connection *connection, struct weft_import *import)
{
	if (!--import->copies && import->revoked)
		release(connection, import);
}

void weft_import_drop_all(struct weft_connection *connection)
{
	struct weft_import *import;

	weft_list_for_each_safe(import, &connection->imports.live, entry)
		drop(connection, import);
	connection->imports.ask_pause = 0;
	connection->imports.maps_asked = 0;
	connection->imports.denied_error = 0;
}

void weft_import_drop_kept(struct weft_connection *connection)
{
	struct weft_import *import;

	weft_list_for_each_safe(import, &connection->imports.kept, entry)
		destroy(import);
	weft_list_for_each(import, &connection->imports.live, entry)
		import->kept = false;
}

int weft_import_keep(struct weft_connection *connection, uint64_t key, void **pointer,
		     size_t *length)
{
	struct weft_import *import = find(connection, key, 0);
	int error = connection->imports.denied_key == key ? connection->imports.denied_error : 0;

	if (!connection->link->transport->map)
		return -FI_EOPNOTSUPP;
	if (!import && error) {
		connection->imports.denied_error = 0;
		return error;
	}
	if (!import)
		import = ask(connection, key, 0);
	if (!import)
		return -FI_ENOMEM;
	import->pointer_wanted = true;
	release_from_budget(import);
	if (import->grant.name.id && import->map_state == WEFT_MAP_UNTRIED)
		map(import);
	if (import->map_state != WEFT_MAP_SETTLED)
		return -FI_EAGAIN;
	if (!import->mapping.pointer)
		return -FI_EOPNOTSUPP;
	/* The key may have passed to another region, and the revocation still be on its way. */
	if (weft_load_acquire(import->mapping.live) != import->mapping.generation)
		return -FI_EAGAIN;
	import->kept = true;
	*pointer = import->mapping.pointer;
	*length = import->grant.extent.length;
	return 0;
}

static bool is_sound(const struct weft_connection *connection,
		     const struct weft_grant_packet *grant)
{
	if (!connection->link->transport->grant_shift)
		return !memcmp(&grant->extent, &grant->region, sizeof(grant->extent));
	return weft_extent_holds(&grant->region, grant->extent.start, grant->extent.length);
}

int weft_import_on_grant(struct weft_connection *connection, const void *packet, size_t length)
{
	struct weft_grant_packet grant;
	struct weft_import *import;

	if (!weft_packet_read(&grant, sizeof(grant), packet, length))
		return WEFT_MALFORMED;
	import = find(connection, grant.name.key, grant.name.index);
	if (!import || import->grant.name.id || (grant.name.id && !is_sound(connection, &grant)))
		return WEFT_MALFORMED;
	if (grant.name.id) {
		import->grant = grant;
		return 0;
	}
	if (!grant.refusal)
		connection->imports.ask_pause = grant.final ? SIZE_MAX : WEFT_ASK_PAUSE;
	if (import->pointer_wanted) {
		connection->imports.denied_key = grant.name.key;
		connection->imports.denied_error = grant.refusal ? -FI_ENOKEY : -FI_EOPNOTSUPP;
	}
	drop(connection, import);
	return 0;
}

int weft_import_on_revoke(struct weft_connection *connection, weft_unused uint16_t kind,
			  const void *packet, size_t length)
{
	struct weft_grant_name name;
	struct weft_import *import;

	if (!weft_packet_read(&name, sizeof(name), packet, length))
		return WEFT_MALFORMED;
	import = find(connection, name.key, name.index);
	if (!import || !name.id || import->grant.name.id != name.id)
		return WEFT_MALFORMED;
	withdraw(connection, import);
	if (!import->copies)
		release(connection, import);
	return 0;
}
