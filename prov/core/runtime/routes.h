/* Finds the connection at an index of an AV, and keeps connections in step with the AV. */
#ifndef WEFT_RUNTIME_ROUTES_H
#define WEFT_RUNTIME_ROUTES_H

#include "core/connection/address_table.h"
#include "core/connection/connection.h"

void weft_routes_address_inserted(struct weft_domain *domain, struct weft_address_table *table,
				  fi_addr_t index);
void weft_routes_address_removed(struct weft_address_table *table, fi_addr_t index);

int weft_route_slowly(struct weft_endpoint *endpoint, fi_addr_t address,
		      struct weft_connection **connection);

/* Finds the peer at an address of the AV. Needs the lock. */
weft_inline int weft_route(struct weft_endpoint *endpoint, fi_addr_t address,
			   struct weft_connection **connection)
{
	*connection = weft_connection_routed(endpoint, address);
	return weft_likely(*connection) ? 0 : weft_route_slowly(endpoint, address, connection);
}

#endif
