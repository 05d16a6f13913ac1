/* An insertion gives a lost peer a new chance, and a removal ends what names the peer. */
#include "core/runtime/routes.h"

#include "core/message/receive.h"
#include "core/rma/import.h"
#include "core/runtime/progress.h"

void weft_peers_address_inserted(struct weft_domain *domain, struct weft_address_table *table,
				 fi_addr_t index)
{
	const struct weft_address *address = weft_address_table_get(table, index);
	struct weft_endpoint *endpoint;

	weft_list_for_each(endpoint, weft_address_table_users(table), table_entry) {
		struct weft_peer *peer;

		if (!address || weft_list_empty(&endpoint->peers))
			continue;
		peer = weft_peer_find(endpoint, address);
		/* The link may lead to a server that has just been replaced. */
		if (peer && peer->link && weft_address_is_well_known(address)) {
			weft_progress_check_links(domain);
			peer = weft_peer_find(endpoint, address);
		}
		if (peer && peer->state == WEFT_FAILED) {
			peer->state = WEFT_IDLE;
			peer->failure.error = 0;
		}
	}
}

void weft_peers_address_removed(struct weft_address_table *table, fi_addr_t index)
{
	struct weft_endpoint *endpoint;

	weft_list_for_each(endpoint, weft_address_table_users(table), table_entry) {
		struct weft_peer *peer = weft_peer_at(endpoint, index);

		if (!peer)
			continue;
		endpoint->routes[index] = NULL;
		if (peer->index == index)
			peer->index = FI_ADDR_NOTAVAIL;
		if (--peer->routes)
			continue;
		weft_receive_abort_directed(peer, -FI_ECANCELED,
					    "the source was removed from the AV");
		weft_window_drop_kept(peer);
		weft_peer_release(peer);
	}
}

/* Another process may have given an index of a named AV to a new address. */
int weft_route_slowly(struct weft_endpoint *endpoint, fi_addr_t address, struct weft_peer **peer)
{
	fi_addr_t index;

	while (endpoint->table &&
	       (index = weft_address_table_next_removal(endpoint->table)) != FI_ADDR_NOTAVAIL)
		weft_peers_address_removed(endpoint->table, index);
	return weft_peer_route_slowly(endpoint, address, peer);
}
