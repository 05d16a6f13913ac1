/* An import is a grant as its initiator holds it: a part of a region that it can reach by itself.
 */
#ifndef WEFT_RMA_IMPORT_H
#define WEFT_RMA_IMPORT_H

#include "core/connection/outbox.h"

enum weft_map_state {
	WEFT_MAP_UNTRIED,
	WEFT_MAP_ASKED,
	WEFT_MAP_SETTLED, /* mapped if `mapping.pointer` is set */
};

struct weft_import {
	struct weft_grant_packet grant; /* `name.id` is 0 until the target answers */
	struct weft_mapping mapping;
	enum weft_map_state map_state;
	unsigned direct_access; /* the rights, if mapped and the target counts no accesses */
	size_t uses;            /* while it is not mapped; a long one counts as several */
	unsigned copies; /* that are running, and keep a revoked import from being released */
	bool revoked;
	bool pointer_wanted;
	bool kept; /* the application has a pointer into the mapping */
	void (*unmap)(const struct weft_mapping *mapping);
	struct weft_connection *connection;
	struct weft_list entry;
	struct weft_list mapped_entry; /* on the domain's `mappings` */
	struct weft_hash_node node;
};

/* The import that covers `address`, granted or asked for, or NULL. */
struct weft_import *weft_import_find(struct weft_connection *connection, uint64_t key,
				     uint64_t address);
/* Likewise, but asks for a missing one unless the peer has lately had none to give. */
struct weft_import *weft_import_need(struct weft_connection *connection, uint64_t key,
				     uint64_t address);
/* Counts an operation, and asks for a mapping once that would pay. */
void weft_import_use(struct weft_import *import, size_t length);
void weft_import_mapped(struct weft_connection *connection, uint64_t key,
			const struct weft_descriptor *descriptor,
			const struct weft_mapping *mapping);
void weft_import_end_copy(struct weft_connection *connection, struct weft_import *import);

/* For a peer whose link is ending. */
void weft_import_drop_all(struct weft_connection *connection);
/* Unmaps the imports that were kept for the application. */
void weft_import_drop_kept(struct weft_connection *connection);

/* As fi_weft_ops.region_pointer, for a peer with a link. */
int weft_import_keep(struct weft_connection *connection, uint64_t key, void **pointer,
		     size_t *length);

int weft_import_on_grant(struct weft_connection *connection, const void *packet, size_t length);
int weft_import_on_revoke(struct weft_connection *connection, uint16_t kind, const void *packet,
			  size_t length);

/* Keys are small numbers or addresses, or else made to spread over the slots. */
weft_inline unsigned weft_import_slot(uint64_t key)
{
	return (uint32_t)key * 0x9e3779b9U / (UINT32_MAX / WEFT_RECENT_IMPORTS + 1);
}

weft_inline struct weft_import **weft_import_recent(struct weft_connection *connection,
						    uint64_t key)
{
	return &connection->imports.recent[weft_import_slot(key)];
}

weft_inline bool weft_import_allows(const struct weft_import *import, uint64_t address,
				    size_t length, unsigned access)
{
	return weft_extent_holds(&import->grant.region, address, length) &&
	       !(access & ~import->grant.access);
}

/* A mapping that was made for `region_pointer` alone may show pages that the region has lost. */
weft_inline bool weft_import_is_direct(const struct weft_import *import)
{
	return import->mapping.pointer && (import->grant.access & WEFT_ACCESS_FIXED);
}

/* Whether no operation on the import need be counted any more. */
weft_inline bool weft_import_is_settled(const struct weft_import *import)
{
	return import->map_state == WEFT_MAP_SETTLED ||
	       (import->grant.name.id && !(import->grant.access & WEFT_ACCESS_FIXED));
}

/* A mapped import is a whole region. */
weft_inline char *weft_import_pointer(const struct weft_import *import, uint64_t address)
{
	return import->mapping.pointer + (address - import->grant.region.start);
}

#endif
