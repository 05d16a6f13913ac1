/* The table of an endpoint's peers, and the choice of a link to each. */
#include "core/connection/connection.h"

#include "base/log.h"
#include "base/settings.h"
#include "core/connection/address_table.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct weft_connection *find(struct weft_endpoint *endpoint,
				    const struct weft_identity *identity)
{
	struct weft_connection *connection;

	weft_hash_for_each(connection, &endpoint->connection_index, weft_identity_hash(identity),
			   node)
		if (!memcmp(&connection->identity, identity, sizeof(*identity)))
			return connection;
	return NULL;
}

struct weft_connection *weft_connection_find(struct weft_endpoint *endpoint,
					     const struct weft_address *address)
{
	struct weft_identity identity = weft_address_identity(address);

	return find(endpoint, &identity);
}

static void init_lists(struct weft_connection *connection)
{
	struct weft_list *lists[] = {
		&connection->backlog.queue,    &connection->requests.awaiting,
		&connection->sends.confirming, &connection->sends.rendezvous,
		&connection->requests.copying, &connection->outbox.items,
		&connection->busy_entry,       &connection->imports.live,
		&connection->arrivals.copying, &connection->arrivals.streaming,
		&connection->grants.live,      &connection->imports.kept,
		&connection->grants.revoked,   &connection->flow.throttled_entry,
		&connection->backlog.withheld,
	};

	for (size_t i = 0; i < weft_array_size(lists); i++)
		weft_list_init(lists[i]);
}

struct weft_connection *weft_connection_get(struct weft_endpoint *endpoint,
					    const struct weft_address *address)
{
	struct weft_identity identity = weft_address_identity(address);
	struct weft_connection *connection = find(endpoint, &identity);

	if (connection)
		return connection;
	connection = malloc(sizeof(*connection));
	if (!connection)
		return NULL;
	*connection = (struct weft_connection){ .endpoint = endpoint,
						.index = FI_ADDR_NOTAVAIL,
						.is_self = weft_address_is_same(address,
										&endpoint->address),
						.identity = identity,
						.address = *address };
	init_lists(connection);
	weft_hash_init(&connection->imports.index);
	weft_list_append(&endpoint->connections, &connection->entry);
	weft_hash_insert(&endpoint->connection_index, &connection->node,
			 weft_identity_hash(&identity));
	return connection;
}

void weft_connection_release(struct weft_connection *connection)
{
	if (connection->state > WEFT_FAILED || connection->routes || connection->references)
		return;
	weft_list_unlink(&connection->busy_entry);
	weft_list_unlink(&connection->entry);
	weft_hash_remove(&connection->endpoint->connection_index, &connection->node);
	weft_hash_destroy(&connection->imports.index);
	free(connection);
}

static bool grow_routes(struct weft_endpoint *endpoint, fi_addr_t index)
{
	size_t count = weft_max(index + 1, endpoint->route_room * 2);
	struct weft_connection **routes = reallocarray(endpoint->routes, count, sizeof(*routes));

	if (!routes)
		return false;
	memset(routes + endpoint->route_room, 0, (count - endpoint->route_room) * sizeof(*routes));
	endpoint->routes = routes;
	endpoint->route_room = count;
	endpoint->route_count = weft_address_table_is_shared(endpoint->table) ? 0 : count;
	return true;
}

int weft_connection_route_slowly(struct weft_endpoint *endpoint, fi_addr_t address,
				 struct weft_connection **connection)
{
	fi_addr_t index = address & (UINT64_MAX >> endpoint->context_bits);
	const struct weft_address *entry;

	if (!endpoint->enabled)
		return -FI_EOPBADSTATE;
	*connection = weft_connection_at(endpoint, index);
	if (*connection)
		return 0;
	entry = weft_address_table_get(endpoint->table, index);
	if (!entry) {
		weft_warn("address %#llx is not in the AV", (unsigned long long)address);
		return -FI_EINVAL;
	}
	if (index >= endpoint->route_room && !grow_routes(endpoint, index))
		return -FI_ENOMEM;
	*connection = weft_connection_get(endpoint, entry);
	if (!*connection)
		return -FI_ENOMEM;
	endpoint->routes[index] = *connection;
	(*connection)->routes++;
	if ((*connection)->index == FI_ADDR_NOTAVAIL && endpoint->route_count)
		(*connection)->index = index;
	return 0;
}

fi_addr_t weft_connection_source(struct weft_connection *connection)
{
	struct weft_connection *routed;
	fi_addr_t index;

	if (connection->index != FI_ADDR_NOTAVAIL)
		return connection->index;
	index = weft_address_table_find(connection->endpoint->table, &connection->identity);
	/* The route is how a later removal from the AV finds the peer. */
	if (index != FI_ADDR_NOTAVAIL &&
	    !weft_address_table_is_shared(connection->endpoint->table) &&
	    !weft_connection_route_slowly(connection->endpoint, index, &routed))
		connection->index = index;
	return index;
}

const char *weft_connection_name(const struct weft_connection *connection,
				 char name[WEFT_CONNECTION_NAME_SIZE])
{
	const struct in6_addr *ip = &connection->address.ip;
	char host[INET6_ADDRSTRLEN] = "this host";

	if (IN6_IS_ADDR_V4MAPPED(ip))
		inet_ntop(AF_INET, &ip->s6_addr[12], host, sizeof(host));
	else if (!IN6_IS_ADDR_UNSPECIFIED(ip))
		inet_ntop(AF_INET6, ip, host, sizeof(host));
	if (connection->link && connection->link->process > 0)
		snprintf(name, WEFT_CONNECTION_NAME_SIZE, "peer %08x (process %d)",
			 connection->address.id, (int)connection->link->process);
	else
		snprintf(name, WEFT_CONNECTION_NAME_SIZE, "peer %08x (%s, port %u)",
			 connection->address.id, host, connection->address.port);
	return name;
}

static void use_device(struct weft_domain *domain, const struct weft_transport *transport)
{
	struct weft_device **used = domain->used_devices;

	while (*used && (*used)->transport != transport)
		used++;
	for (struct weft_device **device = domain->devices; *device; device++)
		if ((*device)->transport == transport)
			*used = *device;
}

static bool has_port(const struct weft_endpoint *endpoint, enum weft_transport_id id)
{
	return !(endpoint->address.lacks & 1U << id);
}

static void warn_of_fallback(const struct weft_connection *connection, const char *why)
{
	char name[WEFT_CONNECTION_NAME_SIZE];

	if (has_port(connection->endpoint, WEFT_VERBS) &&
	    has_port(connection->endpoint, WEFT_TCP) && !connection->retry.time)
		weft_warn("falling back from the RDMA device to TCP for %s: %s",
			  weft_connection_name(connection, name), why);
}

void weft_connection_drop_link(struct weft_connection *connection, const char *why)
{
	struct weft_endpoint *endpoint = connection->endpoint;
	enum weft_transport_id id = connection->link->transport->id;

	if (id == WEFT_VERBS)
		warn_of_fallback(connection, why);
	endpoint->stats.links[id]--;
	endpoint->domain->links--;
	connection->link = NULL;
	connection->state = WEFT_IDLE;
}

void weft_connection_adopt_link(struct weft_connection *connection, struct weft_link *link)
{
	struct weft_endpoint *endpoint = connection->endpoint;

	link->owner = connection;
	link->upcalls = &endpoint->domain->upcalls;
	if (weft_settings.eager_limit)
		link->eager_limit = weft_settings.eager_limit;
	connection->link = link;
	connection->state = WEFT_LINKED;
	connection->failure = (struct weft_failure){ 0 };
	connection->rx = endpoint->rx;
	connection->matcher = endpoint->rx->matcher;
	connection->counted_packets = connection->flow.packets_at_poll = *link->packets;
	weft_connection_refresh(connection);
	endpoint->stats.links[link->transport->id]++;
	if (weft_settings.witness && !endpoint->domain->links)
		rmdir(weft_settings.witness);
	endpoint->domain->links++;
	use_device(endpoint->domain, link->transport);
	weft_domain_start_ticking(endpoint->domain);
}

void weft_connection_break(struct weft_connection *connection, int error, const char *why)
{
	if (weft_connection_is_failing(connection))
		return;
	connection->state = WEFT_BROKEN;
	connection->failure = (struct weft_failure){ .error = error, .why = why };
	weft_connection_refresh(connection);
	weft_connection_mark_busy(connection);
	weft_domain_start_ticking(connection->endpoint->domain);
	weft_domain_nudge(connection->endpoint->domain);
}

static int try_port(struct weft_connection *connection, struct weft_port *port, const char **why)
{
	struct weft_address peer =
		weft_endpoint_mix_key(connection->endpoint, &connection->address);
	const struct weft_transport *transport = port->device->transport;
	const char *reason = NULL;
	int error = -FI_EHOSTUNREACH;
	struct weft_link *link;

	if (!(peer.lacks & 1U << transport->id))
		error = transport->connect(port, &peer, &link, &reason);
	if (!error)
		weft_connection_adopt_link(connection, link);
	else if (transport->id == WEFT_VERBS)
		warn_of_fallback(connection, reason ? reason : "the peer has no such device");
	if (reason)
		*why = reason;
	return error;
}

/*
 * A peer that shared memory reaches is not tried by another way, as it may be writing to a ring
 * already. A failure is not reported at once: the peer may have sent to us and gone, and then its
 * connection is still waiting to be accepted.
 */
static void try_ports(struct weft_connection *connection, enum weft_transport_id first, int error,
		      const char *why)
{
	WEFT_NO_CANCELLATION;

	for (struct weft_port **port = connection->endpoint->ports; *port; port++) {
		enum weft_transport_id id = (*port)->device->transport->id;
		const char *reason = NULL;
		int outcome = id < first ? -FI_EHOSTUNREACH : try_port(connection, *port, &reason);

		if (!outcome)
			return;
		if (!reason && outcome == -FI_EHOSTUNREACH)
			continue;
		error = outcome;
		why = reason ? reason : weft_errno_text(-outcome);
		if (id == WEFT_SHM && outcome != -FI_EHOSTUNREACH)
			break;
	}
	weft_connection_break(connection, error, why);
}

void weft_connection_open_link(struct weft_connection *connection)
{
	if (!connection->retry.give_up_time)
		connection->retry.give_up_time = weft_now() + WEFT_SERVICE_PATIENCE;
	try_ports(connection, WEFT_SHM, -FI_EHOSTUNREACH, WEFT_NO_TRANSPORT);
}

void weft_connection_fall_back(struct weft_connection *connection, int error, const char *why)
{
	enum weft_transport_id failed = connection->link->transport->id;

	weft_connection_drop_link(connection, why);
	try_ports(connection, failed + 1, error, why);
}
