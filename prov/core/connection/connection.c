/* The table of an endpoint's peers, and the choice of a link to each. */
#include "core/connection/connection.h"

#include "base/log.h"
#include "base/settings.h"
#include "core/connection/address_table.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

static struct weft_peer *find(struct weft_endpoint *endpoint, const struct weft_identity *identity)
{
	struct weft_peer *peer;

	weft_hash_for_each(peer, &endpoint->peer_index, weft_identity_hash(identity), node)
		if (!memcmp(&peer->identity, identity, sizeof(*identity)))
			return peer;
	return NULL;
}

struct weft_peer *weft_peer_find(struct weft_endpoint *endpoint, const struct weft_address *address)
{
	struct weft_identity identity = weft_address_identity(address);

	return find(endpoint, &identity);
}

static void init_lists(struct weft_peer *peer)
{
	struct weft_list *lists[] = {
		&peer->backlog.queue,      &peer->requests.awaiting,    &peer->sends.confirming,
		&peer->sends.rendezvous,   &peer->requests.copying,     &peer->outbox.items,
		&peer->busy_entry,         &peer->imports.live,         &peer->arrivals.copying,
		&peer->arrivals.streaming, &peer->grants.live,          &peer->imports.kept,
		&peer->grants.revoked,     &peer->flow.throttled_entry, &peer->backlog.withheld,
	};

	for (size_t i = 0; i < weft_array_size(lists); i++)
		weft_list_init(lists[i]);
}

struct weft_peer *weft_peer_get(struct weft_endpoint *endpoint, const struct weft_address *address)
{
	struct weft_identity identity = weft_address_identity(address);
	struct weft_identity own = weft_address_identity(&endpoint->address);
	struct weft_peer *peer = find(endpoint, &identity);

	if (peer)
		return peer;
	peer = malloc(sizeof(*peer));
	if (!peer)
		return NULL;
	*peer = (struct weft_peer){ .endpoint = endpoint,
				    .index = FI_ADDR_NOTAVAIL,
				    .is_self = !memcmp(&identity, &own, sizeof(own)),
				    .identity = identity,
				    .address = *address };
	init_lists(peer);
	weft_hash_init(&peer->imports.index);
	weft_list_append(&endpoint->peers, &peer->entry);
	weft_hash_insert(&endpoint->peer_index, &peer->node, weft_identity_hash(&identity));
	return peer;
}

void weft_peer_release(struct weft_peer *peer)
{
	if (peer->state > WEFT_FAILED || peer->routes || peer->references)
		return;
	weft_list_unlink(&peer->busy_entry);
	weft_list_unlink(&peer->entry);
	weft_hash_remove(&peer->endpoint->peer_index, &peer->node);
	weft_hash_destroy(&peer->imports.index);
	free(peer);
}

static bool grow_routes(struct weft_endpoint *endpoint, fi_addr_t index)
{
	size_t count = weft_max(index + 1, endpoint->route_room * 2);
	struct weft_peer **routes = reallocarray(endpoint->routes, count, sizeof(*routes));

	if (!routes)
		return false;
	memset(routes + endpoint->route_room, 0, (count - endpoint->route_room) * sizeof(*routes));
	endpoint->routes = routes;
	endpoint->route_room = count;
	endpoint->route_count = weft_address_table_is_shared(endpoint->table) ? 0 : count;
	return true;
}

int weft_peer_route_slowly(struct weft_endpoint *endpoint, fi_addr_t address,
			   struct weft_peer **peer)
{
	fi_addr_t index = address & (UINT64_MAX >> endpoint->context_bits);
	const struct weft_address *entry;

	if (!endpoint->enabled)
		return -FI_EOPBADSTATE;
	*peer = weft_peer_at(endpoint, index);
	if (*peer)
		return 0;
	entry = weft_address_table_get(endpoint->table, index);
	if (!entry) {
		weft_warn("address %#llx is not in the AV", (unsigned long long)address);
		return -FI_EINVAL;
	}
	if (index >= endpoint->route_room && !grow_routes(endpoint, index))
		return -FI_ENOMEM;
	*peer = weft_peer_get(endpoint, entry);
	if (!*peer)
		return -FI_ENOMEM;
	endpoint->routes[index] = *peer;
	(*peer)->routes++;
	if ((*peer)->index == FI_ADDR_NOTAVAIL && endpoint->route_count)
		(*peer)->index = index;
	return 0;
}

fi_addr_t weft_peer_source(struct weft_peer *peer)
{
	struct weft_peer *routed;
	fi_addr_t index;

	if (peer->index != FI_ADDR_NOTAVAIL)
		return peer->index;
	index = weft_address_table_find(peer->endpoint->table, &peer->identity);
	/* The route is how a later removal from the AV finds the peer. */
	if (index != FI_ADDR_NOTAVAIL && !weft_address_table_is_shared(peer->endpoint->table) &&
	    !weft_peer_route_slowly(peer->endpoint, index, &routed))
		peer->index = index;
	return index;
}

const char *weft_peer_name(const struct weft_peer *peer, char name[WEFT_PEER_NAME_SIZE])
{
	const struct in6_addr *ip = &peer->address.ip;
	char host[INET6_ADDRSTRLEN] = "this host";

	if (IN6_IS_ADDR_V4MAPPED(ip))
		inet_ntop(AF_INET, &ip->s6_addr[12], host, sizeof(host));
	else if (!IN6_IS_ADDR_UNSPECIFIED(ip))
		inet_ntop(AF_INET6, ip, host, sizeof(host));
	if (peer->link && peer->link->process > 0)
		snprintf(name, WEFT_PEER_NAME_SIZE, "peer %08x (process %d)", peer->address.id,
			 (int)peer->link->process);
	else
		snprintf(name, WEFT_PEER_NAME_SIZE, "peer %08x (%s, port %u)", peer->address.id,
			 host, peer->address.port);
	return name;
}

void weft_peer_adopt_link(struct weft_peer *peer, struct weft_link *link)
{
	struct weft_endpoint *endpoint = peer->endpoint;

	link->owner = peer;
	link->upcalls = &endpoint->domain->upcalls;
	if (weft_settings.eager_limit)
		link->eager_limit = weft_settings.eager_limit;
	peer->link = link;
	peer->state = WEFT_LINKED;
	peer->failure = (struct weft_failure){ 0 };
	peer->rx = endpoint->rx;
	peer->matcher = endpoint->rx->matcher;
	peer->counted_packets = peer->flow.packets_at_poll = *link->packets;
	weft_peer_refresh(peer);
	endpoint->stats.links[link->transport->id]++;
	endpoint->domain->links++;
	weft_domain_start_ticking(endpoint->domain);
}

void weft_peer_doom(struct weft_peer *peer, int error, const char *why)
{
	if (weft_peer_is_failing(peer))
		return;
	peer->state = WEFT_BROKEN;
	peer->failure = (struct weft_failure){ .error = error, .why = why };
	weft_peer_refresh(peer);
	weft_peer_mark_busy(peer);
	weft_domain_start_ticking(peer->endpoint->domain);
	weft_domain_nudge(peer->endpoint->domain);
}

/*
 * The failure is not reported at once: the peer may have sent to us and gone, and then its
 * connection is still waiting to be accepted.
 */
void weft_peer_connect(struct weft_peer *peer)
{
	const char *reason = WEFT_NO_TRANSPORT;
	int error = -FI_EHOSTUNREACH;
	WEFT_NO_CANCELLATION;

	for (struct weft_port **port = peer->endpoint->ports; *port && error == -FI_EHOSTUNREACH;
	     port++) {
		struct weft_link *link;
		const char *why = NULL;

		error = (*port)->device->transport->connect(*port, &peer->address, &link, &why);
		if (!error) {
			weft_peer_adopt_link(peer, link);
			return;
		}
		if (why)
			reason = why;
	}
	weft_peer_doom(peer, error, reason);
}
