/* An endpoint's name and ports. */
#include "core/runtime/endpoint_life.h"

#include "base/log.h"
#include "base/settings.h"
#include "core/message/matcher.h"
#include "core/rma/import.h"

#include <stdlib.h>

#define NAME_ATTEMPTS 8

static void close_ports(struct weft_endpoint *endpoint)
{
	for (struct weft_port **port = endpoint->ports; *port; port++) {
		(*port)->device->transport->close_port(*port);
		*port = NULL;
	}
}

/* The ports share a number, which TCP must choose, as a firewall may limit it. */
static int open_ports(struct weft_endpoint *endpoint)
{
	struct weft_device **devices = endpoint->domain->devices;
	struct weft_port **ports = endpoint->ports;
	size_t count = 0;

	while (devices[count])
		count++;
	endpoint->address.lacks = (1U << WEFT_TRANSPORT_LIMIT) - 1;
	while (count--) {
		const struct weft_transport *transport = devices[count]->transport;
		struct weft_port *port;
		int error = transport->open_port(devices[count], &endpoint->address, &port);

		if (error && weft_transports_may_skip(transport, error))
			continue;
		if (error) {
			close_ports(endpoint);
			return error;
		}
		port->owner = endpoint;
		port->upcalls = &endpoint->domain->upcalls;
		memmove(ports + 1, ports, WEFT_TRANSPORT_LIMIT * sizeof(*ports));
		ports[0] = port;
		endpoint->address.lacks &= ~(1U << transport->id);
	}
	return ports[0] ? 0 : -FI_ENODEV;
}

/* A socket address that the application has bound is public: its IP and port have to be enough. */
static struct weft_address complete(const struct weft_domain *domain, struct weft_address address)
{
	address.version = WEFT_WIRE_VERSION;
	address.host = weft_host_id();
	address.family = weft_address_family(domain->address_format);
	address.bound = !IN6_IS_ADDR_UNSPECIFIED(&address.ip);
	memset(address.other_ips, 0, sizeof(address.other_ips));
	if (address.id || address.port || (address.family && address.bound))
		return address;
	address.id = address.family ? 0 : (uint32_t)weft_random() | 1;
	address.token = weft_random();
	return address;
}

int weft_endpoint_rename(struct weft_endpoint *endpoint, const struct weft_address *wanted)
{
	int attempts = wanted->id || wanted->port ? 1 : NAME_ATTEMPTS;
	int error = -FI_EADDRINUSE;
	WEFT_NO_CANCELLATION;

	close_ports(endpoint);
	while (attempts-- && error == -FI_EADDRINUSE) {
		endpoint->address = complete(endpoint->domain, *wanted);
		error = open_ports(endpoint);
	}
	if (error)
		weft_warn("cannot open an endpoint: %s", weft_errno_text(-error));
	return error;
}

int weft_endpoint_init(struct weft_endpoint *endpoint, struct weft_domain *domain,
		       const struct weft_address *wanted, size_t rx_count)
{
	int error;

	endpoint->domain = domain;
	endpoint->rx = calloc(rx_count, sizeof(*endpoint->rx));
	endpoint->own_matchers = calloc(rx_count, sizeof(*endpoint->own_matchers));
	error = endpoint->rx && endpoint->own_matchers ? weft_endpoint_rename(endpoint, wanted)
						       : -FI_ENOMEM;
	if (error) {
		free(endpoint->own_matchers);
		free(endpoint->rx);
		return error;
	}
	endpoint->rx_count = rx_count;
	for (struct weft_rx *rx = endpoint->rx; rx < endpoint->rx + rx_count; rx++) {
		rx->endpoint = endpoint;
		rx->matcher = &endpoint->own_matchers[rx - endpoint->rx];
		weft_matcher_init(rx->matcher, domain);
		rx->matcher->default_rx = rx;
	}
	weft_flow_init(endpoint);
	weft_list_init(&endpoint->connections);
	weft_list_init(&endpoint->table_entry);
	weft_list_init(&endpoint->unfetched);
	weft_hash_init(&endpoint->connection_index);
	weft_hash_init(&endpoint->rendezvous);
	weft_list_append(&domain->endpoints, &endpoint->entry);
	return 0;
}

int weft_endpoint_enable(struct weft_endpoint *endpoint)
{
	struct weft_address address = weft_endpoint_mix_key(endpoint, &endpoint->address);
	WEFT_NO_CANCELLATION;

	if (endpoint->enabled)
		return 0;
	if (!endpoint->table)
		return -FI_ENOAV;
	if (!endpoint->ports[0])
		return -FI_EADDRNOTAVAIL;
	for (struct weft_port **port = endpoint->ports; *port; port++) {
		int error = (*port)->device->transport->start_port(*port, &address);

		if (error)
			return error;
	}
	endpoint->enabled = true;
	return 0;
}

void weft_endpoint_destroy(struct weft_endpoint *endpoint)
{
	struct weft_connection *connection;

	weft_list_for_each(connection, &endpoint->connections, entry)
		connection->references++;
	for (struct weft_rx *rx = endpoint->rx; rx < endpoint->rx + endpoint->rx_count; rx++) {
		weft_matcher_purge(rx->matcher, endpoint);
		if (rx->matcher->default_rx == rx)
			rx->matcher->default_rx = NULL;
		weft_matcher_destroy(&endpoint->own_matchers[rx - endpoint->rx]);
	}
	weft_list_for_each_safe(connection, &endpoint->connections, entry) {
		weft_import_drop_kept(connection);
		connection->routes = 0;
		connection->references = 0;
		weft_connection_release(connection);
	}
	close_ports(endpoint);
	weft_list_unlink(&endpoint->entry);
	weft_list_unlink(&endpoint->table_entry);
	weft_list_unlink(&endpoint->throttling_entry);
	weft_hash_destroy(&endpoint->connection_index);
	weft_hash_destroy(&endpoint->rendezvous);
	free(endpoint->routes);
	free(endpoint->own_matchers);
	free(endpoint->rx);
}
