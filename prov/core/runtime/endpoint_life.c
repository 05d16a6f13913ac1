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

static int open_ports(struct weft_endpoint *endpoint)
{
	struct weft_device **devices = endpoint->domain->devices;

	for (size_t i = 0; devices[i]; i++) {
		struct weft_port *port;
		int error = devices[i]->transport->open_port(devices[i], &endpoint->address, &port);

		if (error) {
			close_ports(endpoint);
			return error;
		}
		port->owner = endpoint;
		port->upcalls = &endpoint->domain->upcalls;
		endpoint->ports[i] = port;
	}
	return 0;
}

int weft_endpoint_rename(struct weft_endpoint *endpoint, const struct weft_address *wanted)
{
	/* A sockaddr_in has room for half a token. */
	uint64_t token_mask = endpoint->domain->address_format ? UINT32_MAX : UINT64_MAX;
	bool named = wanted->id || wanted->port;
	int error = -FI_EADDRINUSE;
	WEFT_NO_CANCELLATION;

	close_ports(endpoint);
	for (int i = 0; i < (named ? 1 : NAME_ATTEMPTS) && error == -FI_EADDRINUSE; i++) {
		endpoint->address = *wanted;
		endpoint->address.version = WEFT_WIRE_VERSION;
		endpoint->address.host = weft_host_id();
		if (!named) {
			endpoint->address.id = (uint32_t)weft_random() | 1;
			endpoint->address.token = weft_random() & token_mask;
		}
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
	WEFT_NO_CANCELLATION;

	if (endpoint->enabled)
		return 0;
	if (!endpoint->table)
		return -FI_ENOAV;
	if (!endpoint->ports[0])
		return -FI_EADDRNOTAVAIL;
	for (struct weft_port **port = endpoint->ports; *port; port++) {
		int error = (*port)->device->transport->start_port(*port, &endpoint->address);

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
