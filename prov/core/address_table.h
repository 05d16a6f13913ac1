/* The addresses of an AV, by index and by identity. Needs the domain's lock. */
#ifndef WEFT_CORE_ADDRESS_TABLE_H
#define WEFT_CORE_ADDRESS_TABLE_H

#include "base/address.h"

#include <rdma/fabric.h>

struct weft_address_table;

/* NULL if nothing is inserted at `index`. Valid until the table changes. */
const struct weft_address *weft_address_table_get(struct weft_address_table *table,
						  fi_addr_t index);
/* An index that holds the endpoint, or FI_ADDR_NOTAVAIL. Takes constant time. */
fi_addr_t weft_address_table_find(struct weft_address_table *table,
				  const struct weft_identity *identity);

#endif
