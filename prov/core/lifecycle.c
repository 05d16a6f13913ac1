/* Builds up and takes down what the other files of core work on. */
#include "core/lifecycle.h"

#include "base/log.h"
#include "base/settings.h"
#include "core/failure.h"
#include "core/grant.h"
#include "core/matcher.h"
#include "core/operation.h"
#include "core/progress.h"
#include "core/service.h"
#include "core/window.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* How long a close waits for a peer that does not answer. */
#define LINGER (2 * WEFT_SECOND)
#define NAME_ATTEMPTS 8

static pthread_mutex_t domains_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct weft_list domains = { &domains, &domains };

static void print_stats(struct weft_endpoint *endpoint)
{
	const struct fi_weft_stats *stats = &endpoint->stats;
	size_t polled_rings = 0;

	for (struct weft_device **device = endpoint->domain->devices; *device; device++)
		polled_rings += (*device)->polled_rings;
	weft_peers_count_packets(endpoint);
	if (weft_settings.stats)
		fprintf(stderr,
			"weft: stats: shm_links=%" PRIu64 " verbs_links=%" PRIu64
			" packets_sent=%" PRIu64 " packets_received=%" PRIu64
			" mapped_bytes=%" PRIu64 " copied_bytes=%" PRIu64 " streamed_bytes=%" PRIu64
			" polled_rings=%zu\n",
			stats->shm_links, stats->verbs_links, stats->packets_sent,
			stats->packets_received, stats->mapped_bytes, stats->copied_bytes,
			stats->streamed_bytes, polled_rings);
}

static void close_devices(struct weft_domain *domain)
{
	for (struct weft_device **device = domain->devices; *device; device++)
		(*device)->transport->close_device(*device);
	close(domain->service_fd);
	weft_lock_destroy(&domain->lock);
}

static int open_devices(struct weft_domain *domain)
{
	size_t count = 0;

	for (const struct weft_transport **transport = weft_transports; *transport; transport++) {
		struct weft_device *device;
		int error = (*transport)->open_device(&device);

		if (!error)
			domain->devices[count++] = device;
		else if (error != -FI_ENODEV)
			return error;
	}
	return count ? 0 : -FI_ENODEV;
}

int weft_domain_init(struct weft_domain *domain)
{
	int error;

	weft_lock_init(&domain->lock);
	weft_list_init(&domain->busy_peers);
	weft_list_init(&domain->fired_triggers);
	weft_list_init(&domain->endpoints);
	weft_list_init(&domain->grants);
	weft_hash_init(&domain->regions);
	weft_pool_init(&domain->operations, sizeof(struct weft_operation));
	weft_pool_init(&domain->receives, sizeof(struct weft_receive));
	domain->fork_generation = weft_fork_generation();
	domain->service_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	error = domain->service_fd < 0 ? -errno : open_devices(domain);
	if (!error)
		error = weft_service_start(domain);
	if (error) {
		weft_warn("cannot open a domain: %s", weft_errno_text(-error));
		close_devices(domain);
		return error;
	}
	pthread_mutex_lock(&domains_mutex);
	weft_list_append(&domains, &domain->entry);
	pthread_mutex_unlock(&domains_mutex);
	return 0;
}

void weft_domain_destroy(struct weft_domain *domain)
{
	pthread_mutex_lock(&domains_mutex);
	weft_list_unlink(&domain->entry);
	pthread_mutex_unlock(&domains_mutex);
	weft_service_stop(domain);
	close_devices(domain);
	weft_hash_destroy(&domain->regions);
	weft_pool_destroy(&domain->operations);
	weft_pool_destroy(&domain->receives);
}

void weft_domains_stop(void)
{
	struct weft_endpoint *endpoint;
	struct weft_domain *domain;

	/* In a forked child, the mutex may belong to a thread that is not there. */
	if (pthread_mutex_trylock(&domains_mutex))
		return;
	weft_list_for_each(domain, &domains, entry) {
		/* A signal handler may call exit while its thread is inside the provider. */
		if (weft_domain_is_inherited(domain) ||
		    !weft_lock_comes_free(&domain->lock, weft_now() + WEFT_SECOND))
			continue;
		weft_lock_enter_as_guest(&domain->lock);
		weft_list_for_each(endpoint, &domain->endpoints, entry) {
			weft_endpoint_linger(endpoint);
			print_stats(endpoint);
		}
		weft_lock_leave(&domain->lock, NULL);
		weft_service_stop(domain);
	}
	pthread_mutex_unlock(&domains_mutex);
}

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
	error = endpoint->rx ? weft_endpoint_rename(endpoint, wanted) : -FI_ENOMEM;
	if (error) {
		free(endpoint->rx);
		return error;
	}
	endpoint->rx_count = rx_count;
	for (struct weft_rx *rx = endpoint->rx; rx < endpoint->rx + rx_count; rx++) {
		rx->endpoint = endpoint;
		rx->matcher = &rx->own_matcher;
		weft_matcher_init(rx->matcher, domain);
		rx->matcher->home = rx;
	}
	endpoint->unexpected_allowance = weft_settings.unexpected_limit;
	weft_list_init(&endpoint->peers);
	weft_list_init(&endpoint->throttled);
	weft_list_init(&endpoint->held);
	weft_hash_init(&endpoint->peer_index);
	weft_hash_init(&endpoint->offers);
	weft_list_append(&domain->endpoints, &endpoint->entry);
	return 0;
}

int weft_endpoint_enable(struct weft_endpoint *endpoint)
{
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

static bool owes_nothing(struct weft_peer *peer)
{
	struct weft_operation *operation;

	if (!peer->link || peer->failing)
		return true;
	weft_list_for_each(operation, &peer->backlog, entry)
		if (operation->flags & WEFT_SILENT)
			return false;
	return !peer->acks_owed && weft_list_empty(&peer->outbox) &&
	       peer->link->transport->flushed(peer->link);
}

static bool is_flushed(void *argument)
{
	struct weft_endpoint *endpoint = argument;
	struct weft_peer *peer;

	weft_list_for_each(peer, &endpoint->peers, entry)
		if (!owes_nothing(peer))
			return false;
	return true;
}

void weft_endpoint_linger(struct weft_endpoint *endpoint)
{
	weft_progress_until(endpoint->domain, is_flushed, endpoint, weft_now() + LINGER);
}

static bool is_drained(void *tx)
{
	return !((struct weft_tx *)tx)->under_way;
}

void weft_endpoint_drain(struct weft_tx *tx)
{
	weft_progress_until(tx->domain, is_drained, tx, weft_now() + LINGER);
}

void weft_endpoint_destroy(struct weft_endpoint *endpoint)
{
	struct weft_peer *peer;

	print_stats(endpoint);
	weft_list_for_each(peer, &endpoint->peers, entry) {
		peer->holds++;
		weft_failure_hang_up(peer, -FI_ESHUTDOWN, "the endpoint was closed");
	}
	for (struct weft_rx *rx = endpoint->rx; rx < endpoint->rx + endpoint->rx_count; rx++) {
		weft_matcher_purge(rx->matcher, endpoint);
		if (rx->matcher->home == rx)
			rx->matcher->home = NULL;
		weft_matcher_destroy(&rx->own_matcher);
	}
	weft_list_for_each_safe(peer, &endpoint->peers, entry) {
		weft_window_drop_kept(peer);
		peer->routes = 0;
		peer->holds = 0;
		weft_peer_release(peer);
	}
	close_ports(endpoint);
	weft_list_unlink(&endpoint->entry);
	weft_hash_destroy(&endpoint->peer_index);
	weft_hash_destroy(&endpoint->offers);
	free(endpoint->routes);
	free(endpoint->rx);
}

static bool has_no_grants(void *region)
{
	return weft_list_empty(&((struct weft_region *)region)->grants);
}

void weft_region_recall(struct weft_domain *domain, struct weft_region *region)
{
	if (has_no_grants(region))
		return;
	weft_grant_revoke_region(region);
	if (!weft_progress_until(domain, has_no_grants, region, weft_now() + LINGER))
		weft_grant_drop_region(region);
}

void weft_peers_address_inserted(struct weft_domain *domain, struct weft_address_table *table,
				 fi_addr_t index)
{
	const struct weft_address *address = weft_address_table_get(table, index);
	struct weft_endpoint *endpoint;

	weft_list_for_each(endpoint, &domain->endpoints, entry) {
		struct weft_peer *peer;

		if (!address || endpoint->table != table || weft_list_empty(&endpoint->peers))
			continue;
		peer = weft_peer_find(endpoint, address);
		/* The link may lead to a server that has just been replaced. */
		if (peer && peer->link && weft_address_is_well_known(address)) {
			weft_progress_check_links(domain);
			peer = weft_peer_find(endpoint, address);
		}
		if (peer && !peer->link && !peer->failing)
			peer->error = 0;
	}
}

void weft_peers_address_removed(struct weft_domain *domain, struct weft_address_table *table,
				fi_addr_t index)
{
	struct weft_endpoint *endpoint;

	weft_list_for_each(endpoint, &domain->endpoints, entry) {
		struct weft_peer *peer =
			endpoint->table == table ? weft_peer_at(endpoint, index) : NULL;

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
