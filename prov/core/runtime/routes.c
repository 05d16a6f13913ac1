/* An insertion gives a lost peer a new chance, and a removal ends what names the peer. */
#include "core/runtime/routes.h"

#include "core/message/receive.h"
#include "core/rma/import.h"
#include "core/runtime/progress.h"

void weft_routes_address_inserted(struct weft_domain *domain, struct weft_address_table *table,
				  fi_addr_t index)
{
	const struct weft_address *address = weft_address_table_get(table, index);
	struct weft_endpoint *endpoint;

	weft_list_for_each(endpoint, weft_address_table_users(table), table_entry) {
		struct weft_connection *connection;

		if (!address || weft_list_empty(&endpoint->connections))
			continue;
		connection = weft_connection_find(endpoint, address);
		/* The link may lead to a server that has just been replaced. */
		if (connection && connection->link && weft_address_is_well_known(address)) {
			weft_progress_check_links(domain);
			connection = weft_connection_find(endpoint, address);
		}
		/* Another private endpoint may have the socket address of one that is gone. */
		if (connection && !connection->link && address->token)
			connection->address = *address;
		if (connection && connection->state == WEFT_FAILED) {
			connection->state = WEFT_IDLE;
			connection->failure.error = 0;
		}
	}
}

void weft_routes_address_removed(struct weft_address_table *table, fi_addr_t index)
{
	struct weft_endpoint *endpoint;

	weft_list_for_each(endpoint, weft_address_table_users(table), table_entry) {
		struct weft_connection *connection = weft_connection_at(endpoint, index);

		if (!connection)
			continue;
		endpoint->routes[index] = NULL;
		if (connection->index == index)
			connection->index = FI_ADDR_NOTAVAIL;
		if (--connection->routes)
			continue;
		weft_receive_abort_directed(connection, -FI_ECANCELED,
					    "the source was removed from the AV");
		weft_import_drop_kept(connection);
		weft_connection_release(connection);
	}
}

/* Another process may have given an index of a named AV to a new address. */
int weft_route_slowly(struct weft_endpoint *endpoint, fi_addr_t address,
		      struct weft_connection **connection)
{
	fi_addr_t index;

	while (endpoint->table &&
	       (index = weft_address_table_next_removal(endpoint->table)) != FI_ADDR_NOTAVAIL)
		weft_routes_address_removed(endpoint->table, index);
	return weft_connection_route_slowly(endpoint, address, connection);
}
