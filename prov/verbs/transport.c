/* The verbs transport's table, and the opening and closing of its devices and ports. */
#include "base/fork.h"
#include "base/log.h"
#include "verbs/connect.h"
#include "verbs/copy.h"
#include "verbs/expose.h"
#include "verbs/interface.h"
#include "verbs/progress.h"
#include "verbs/send.h"
#include "verbs/settings.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void close_device(struct weft_device *device)
{
	struct verbs_domain *domain = verbs_domain_of(device);
	struct verbs_link *link;

	weft_list_for_each_safe(link, &domain->links, entry) {
		weft_verbs_await_stop(link);
		weft_verbs_abandon_works(link);
		weft_verbs_destroy_link(link);
	}
	weft_verbs_catch_up_on_disconnections(domain, true);
	weft_verbs_close_queues(&domain->queues);
	if (domain->adapter)
		weft_verbs_release_adapter(domain->adapter);
	if (domain->channel) {
		weft_fork_close(domain->channel->fd);
		domain->channel->fd = -1;
		rdma_destroy_event_channel(domain->channel);
	}
	weft_fork_close(domain->wake_fd);
	weft_fork_close(device->wait_fd);
	weft_hash_destroy(&domain->links_by_number);
	weft_pool_destroy(&domain->exposures);
	free(domain);
}

/* Peers hear of this process's death when the channel closes, so no child may hold it. */
static int open_descriptors(struct verbs_domain *domain)
{
	int error;

	domain->base.wait_fd = weft_fork_guard(epoll_create1(EPOLL_CLOEXEC));
	domain->wake_fd = weft_fork_guard(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (domain->base.wait_fd < 0 || domain->wake_fd < 0)
		return -errno;
	domain->channel = rdma_create_event_channel();
	if (!domain->channel)
		return -errno;
	domain->channel->fd = weft_fork_guard(domain->channel->fd);
	error = weft_verbs_set_nonblocking(domain->channel->fd);
	if (!error)
		error = weft_verbs_watch(domain, domain->channel->fd);
	return error ? error : weft_verbs_watch(domain, domain->wake_fd);
}

static int open_device(struct weft_device **device)
{
	struct verbs_domain *domain;
	int error;

	if (!weft_verbs_has_interface())
		return -FI_ENODEV;
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	domain->base.transport = &weft_verbs_transport;
	domain->packet.opcode = IBV_WR_SEND_WITH_IMM;
	domain->packet.sg_list = &domain->packet_memory;
	weft_list_init(&domain->due);
	weft_list_init(&domain->starved);
	weft_list_init(&domain->ports);
	weft_list_init(&domain->links);
	weft_list_init(&domain->calls);
	weft_list_init(&domain->barred);
	weft_list_init(&domain->unsaid);
	weft_hash_init(&domain->links_by_number);
	weft_pool_init(&domain->exposures, sizeof(struct verbs_exposure));
	error = open_descriptors(domain);
	if (error) {
		weft_warn("cannot open the RDMA connection manager: %s; FI_WEFT_TRANSPORTS=shm,tcp "
			  "does without it",
			  weft_errno_text(-error));
		close_device(&domain->base);
		return error;
	}
	*device = &domain->base;
	return 0;
}

/* The first port of a domain decides its device. */
static int choose_ip(struct verbs_domain *domain, const struct in6_addr *wanted,
		     struct in6_addr *ip)
{
	struct verbs_adapter *adapter = domain->adapter;
	struct verbs_interface interface;
	int error = weft_verbs_choose_interface(
		wanted, adapter ? weft_verbs_adapter_name(adapter) : NULL, &interface);

	if (error)
		return error;
	*ip = interface.ip;
	if (adapter)
		return 0;
	error = weft_verbs_acquire_adapter(interface.device, &adapter);
	if (error)
		return error;
	error = weft_verbs_watch(domain, adapter->context->async_fd);
	if (error)
		weft_verbs_release_adapter(adapter);
	else
		domain->adapter = adapter;
	return error;
}

static int listen_at(struct verbs_port *port, uint16_t number)
{
	struct weft_address local = { .ip = port->ip, .port = number };
	struct sockaddr_storage socket_address;
	int error;

	weft_address_to_socket(&local, &socket_address);
	if (rdma_create_id(port->domain->channel, &port->listener, NULL, RDMA_PS_TCP))
		return -errno;
	if (!rdma_bind_addr(port->listener, (struct sockaddr *)&socket_address) &&
	    !rdma_listen(port->listener, SOMAXCONN))
		return 0;
	error = errno;
	weft_warn("cannot listen for RDMA connections on port %u: %s", number,
		  weft_errno_text(error));
	rdma_destroy_id(port->listener);
	return -error;
}

static int open_port(struct weft_device *device, struct weft_address *address,
		     struct weft_port **opened)
{
	struct verbs_port *port;
	int error;

	/* TCP can tell a caller's user, which an endpoint on loopback has to know. */
	if (address->bound && weft_ip_is_loopback(&address->ip) &&
	    !(address->lacks & 1U << WEFT_TCP))
		return -FI_ENODEV;
	port = calloc(1, sizeof(*port));
	if (!port)
		return -FI_ENOMEM;
	port->base.device = device;
	port->domain = verbs_domain_of(device);
	error = choose_ip(port->domain, address->bound ? &address->ip : &in6addr_any, &port->ip);
	if (!error)
		error = listen_at(port, address->port);
	if (error) {
		free(port);
		return error;
	}
	if (!address->bound && (address->family != AF_INET || IN6_IS_ADDR_V4MAPPED(&port->ip)))
		weft_address_prefer_ip(address, &port->ip);
	address->port = ntohs(rdma_get_src_port(port->listener));
	port->host_only = !IN6_ARE_ADDR_EQUAL(&address->ip, &port->ip);
	weft_list_append(&port->domain->ports, &port->entry);
	*opened = &port->base;
	return 0;
}

static int start_port(struct weft_port *base, const struct weft_address *address)
{
	struct verbs_port *port = verbs_port_of(base);

	port->address = *address;
	port->started = true;
	if (!weft_list_empty(&port->domain->calls))
		weft_verbs_wake(port->domain);
	return 0;
}

static void close_port(struct weft_port *base)
{
	struct verbs_port *port = verbs_port_of(base);

	rdma_destroy_id(port->listener);
	weft_list_unlink(&port->entry);
	weft_verbs_drop_calls(port);
	free(port);
}

const struct weft_transport weft_verbs_transport = {
	.id = WEFT_VERBS,
	.grant_shift = WEFT_VERBS_GRANT_SHIFT,
	.load_settings = weft_verbs_load_settings,
	.reaches_other_hosts = weft_verbs_has_interface,
	.open_device = open_device,
	.close_device = close_device,
	.progress = weft_verbs_progress,
	.attend = weft_verbs_attend,
	.arm = weft_verbs_arm,
	.tick = weft_verbs_tick,
	.open_port = open_port,
	.start_port = start_port,
	.close_port = close_port,
	.connect = weft_verbs_connect,
	.flushed = weft_verbs_flushed,
	.part = weft_verbs_part,
	.close_link = weft_verbs_close_link,
	.reserve = weft_verbs_reserve,
	.commit = weft_verbs_commit,
	.expose = weft_verbs_expose,
	.conceal = weft_verbs_conceal,
	.copy = weft_verbs_copy,
};
