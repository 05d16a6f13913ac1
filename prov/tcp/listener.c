/* Chooses the addresses and the port at which peers reach an endpoint, and accepts their calls. */
#include "tcp/listener.h"

#include "base/fork.h"
#include "base/log.h"
#include "base/settings.h"
#include "tcp/admission.h"
#include "tcp/events.h"
#include "tcp/settings.h"
#include "tcp/socket.h"

#include <fcntl.h>
#include <stdlib.h>

/* Starts anywhere in the range, so that the ranks of a host seldom try each other's ports. */
static int listen_in_range(const struct in6_addr *ip, uint16_t *number)
{
	struct weft_ports range = tcp_settings.ports;
	size_t count = range.last - range.first + 1;
	size_t start = weft_random() % count;
	int fd = -EADDRINUSE;

	for (size_t i = 0; i < count && fd == -EADDRINUSE; i++) {
		*number = range.first + (start + i) % count;
		fd = tcp_socket_listen(ip, number);
	}
	if (fd >= 0)
		return fd;
	weft_warn("cannot listen on any port of FI_WEFT_TCP_PORTS=%u-%u, of which each endpoint on "
		  "this host needs one: %s",
		  range.first, range.last, weft_errno_text(-fd));
	return fd;
}

/* A sandbox without a network must not cost a job its shared memory. */
static int listen_anywhere(const struct in6_addr *ip, uint16_t *number)
{
	int fd = tcp_socket_listen(ip, number);

	if (fd != -EAFNOSUPPORT && fd != -EPERM && fd != -EACCES && fd != -ENOSYS)
		return fd;
	weft_warn("TCP is not available: %s", weft_errno_text(-fd));
	return -FI_ENODEV;
}

static int listen_at(const struct in6_addr *ip, uint16_t *number)
{
	int fd;

	if (!*number)
		return tcp_settings.ports.first ? listen_in_range(ip, number)
						: listen_anywhere(ip, number);
	fd = tcp_socket_listen(ip, number);
	if (fd < 0)
		weft_warn("cannot listen on TCP port %u: %s", *number, weft_errno_text(-fd));
	return fd;
}

/* Gives the address its IPs, and sets `ip` to the one to listen at, if there is only one. */
static int choose_ips(struct tcp_port *port, struct weft_address *address, struct in6_addr *ip)
{
	const struct weft_interfaces *interfaces = &port->interfaces;
	int error = weft_interfaces_survey(&port->interfaces, address->family);

	*ip = address->ip;
	port->own_user_only = address->bound && weft_ip_is_loopback(ip);
	if (address->bound)
		return 0;
	if (error)
		return error;
	for (size_t i = interfaces->count; i--;)
		if (!i || weft_settings.interfaces || !weft_ip_is_loopback(&interfaces->list[i].ip))
			weft_address_prefer_ip(address, &interfaces->list[i].ip);
	port->restricted = weft_settings.interfaces;
	if (port->restricted && interfaces->count == 1)
		*ip = address->ip;
	return 0;
}

int tcp_open_port(struct weft_device *device, struct weft_address *address,
		  struct weft_port **opened)
{
	struct tcp_port *port = calloc(1, sizeof(*port));
	struct weft_address chosen = *address;
	struct in6_addr ip;
	int error = port ? choose_ips(port, &chosen, &ip) : -FI_ENOMEM;
	int fd = error ? error : listen_at(&ip, &chosen.port);

	if (error || fd < 0) {
		free(port);
		return fd;
	}
	port->base.device = device;
	port->device = tcp_device_of(device);
	port->listener = (struct tcp_source){ TCP_LISTENER, fd };
	weft_list_init(&port->paused_entry);
	*address = chosen;
	*opened = &port->base;
	return 0;
}

int tcp_start_port(struct weft_port *base, const struct weft_address *address)
{
	struct tcp_port *port = tcp_port_of(base);
	int error = port->started
			    ? 0
			    : tcp_watch(port->device, EPOLL_CTL_ADD, &port->listener, EPOLLIN);

	port->address = *address;
	port->started = !error;
	return error;
}

void tcp_close_port(struct weft_port *base)
{
	struct tcp_port *port = tcp_port_of(base);
	WEFT_NO_CANCELLATION;

	tcp_admission_forget_port(port);
	tcp_close_source(port->device, &port->listener);
	weft_list_unlink(&port->paused_entry);
	free(port);
}

static void take_spare_fd(struct tcp_device *device)
{
	if (device->spare_fd < 0)
		device->spare_fd = weft_fork_guard(fcntl(device->timer.fd, F_DUPFD_CLOEXEC, 0));
}

static bool turn_one_away(struct tcp_port *port)
{
	struct tcp_device *device = port->device;
	int fd;

	weft_fork_close(device->spare_fd);
	device->spare_fd = -1;
	fd = tcp_socket_accept(port->listener.fd);
	if (fd >= 0) {
		weft_warn("cannot accept a TCP peer: %s", weft_errno_text(EMFILE));
		tcp_admission_refuse(fd, TCP_EXHAUSTED);
	}
	take_spare_fd(device);
	return fd >= 0;
}

/* A connection that cannot be accepted would keep the listener ready for ever. */
static void pause_port(struct tcp_port *port)
{
	tcp_watch(port->device, EPOLL_CTL_MOD, &port->listener, 0);
	weft_list_enlist(&port->device->paused_ports, &port->paused_entry);
	tcp_schedule_chores(port->device, weft_now() + WEFT_SERVICE_RETRY_INTERVAL);
}

void tcp_listener_accept(struct tcp_port *port)
{
	int fd = tcp_socket_accept(port->listener.fd);

	if (fd >= 0) {
		tcp_admission_begin(port, fd);
	} else if (fd == -EMFILE || fd == -ENFILE) {
		if (!tcp_admission_evict(port->device) && !turn_one_away(port))
			pause_port(port);
	} else if (fd != -EAGAIN && fd != -ECONNABORTED) {
		pause_port(port);
	}
}

void tcp_listener_chores(struct tcp_device *device)
{
	struct tcp_port *port;

	take_spare_fd(device);
	weft_list_drain(port, &device->paused_ports, paused_entry)
		tcp_watch(device, EPOLL_CTL_MOD, &port->listener, EPOLLIN);
}
