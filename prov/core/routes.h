/* Keeps the peers of each endpoint in step with its AV. */
#ifndef WEFT_CORE_ROUTES_H
#define WEFT_CORE_ROUTES_H

#include "core/address_table.h"
#include "core/domain.h"

void weft_peers_address_inserted(struct weft_domain *domain, struct weft_address_table *table,
				 fi_addr_t index);
void weft_peers_address_removed(struct weft_address_table *table, fi_addr_t index);

#endif
