/* The addresses of an AV, by index and by identity. Needs the domain's lock. */
#ifndef WEFT_CONNECTION_ADDRESS_TABLE_H
#define WEFT_CONNECTION_ADDRESS_TABLE_H

#include "base/address.h"
#include "base/list.h"

#include <rdma/fabric.h>

#define WEFT_SHARED_ADDRESS_LIMIT (1U << 18)

struct weft_address_table;

/* The addresses of a named AV, in memory that its processes share. */
struct weft_shared_addresses {
	/* An inserted address's own index. This is what fi_av_attr.map_addr points at. */
	fi_addr_t handles[WEFT_SHARED_ADDRESS_LIMIT];
	_Atomic uint32_t stamps[WEFT_SHARED_ADDRESS_LIMIT]; /* count the phases of each index */
	struct weft_address addresses[WEFT_SHARED_ADDRESS_LIMIT];
	/* Each moves after a stamp does. */
	_Atomic uint64_t insertions;
	_Atomic uint64_t removals;
};

/* `shared` is NULL for a private table. Returns NULL without memory. */
struct weft_address_table *weft_address_table_create(struct weft_shared_addresses *shared);
void weft_address_table_destroy(struct weft_address_table *table);

/* Takes the lowest free index. Returns 0, -FI_ENOMEM or -FI_ENOSPC. */
int weft_address_table_insert(struct weft_address_table *table, const struct weft_address *address,
			      fi_addr_t *index);
/* `index` holds an address. */
void weft_address_table_remove(struct weft_address_table *table, fi_addr_t index);

/* NULL if nothing is inserted at `index`. Valid until the table changes. */
const struct weft_address *weft_address_table_get(struct weft_address_table *table,
						  fi_addr_t index);
/* An index that holds the endpoint, or FI_ADDR_NOTAVAIL. Takes constant time. */
fi_addr_t weft_address_table_find(struct weft_address_table *table,
				  const struct weft_identity *identity);

/* Of the endpoints that are bound to it, by their `table_entry`. */
struct weft_list *weft_address_table_users(struct weft_address_table *table);
bool weft_address_table_is_shared(const struct weft_address_table *table);
/* Each index that another process has emptied, once, and then FI_ADDR_NOTAVAIL. */
fi_addr_t weft_address_table_next_removal(struct weft_address_table *table);

#endif
