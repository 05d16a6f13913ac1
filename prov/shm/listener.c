/* Accepts connections and hands their datagrams to the handshake. */
#include "shm/listener.h"

#include "base/fork.h"
#include "shm/handshake.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

/* Connections that may stay open without having sent their datagram. */
#define CALLER_LIMIT 32
#define FIRST_DYNAMIC_PORT 49152
#define PORT_ATTEMPTS 16

struct caller {
	struct weft_list entry;
	struct shm_port *port;
	int connection;
};

int shm_watch(struct shm_device *device, int fd, uint32_t events, void *source)
{
	struct epoll_event event = { .events = events, .data.ptr = source };

	return epoll_ctl(device->base.wait_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

void shm_take_spare_fds(struct shm_device *device)
{
	for (size_t i = 0; i < SHM_SPARE_FDS; i++)
		if (device->spare_fds[i] < 0)
			device->spare_fds[i] = fcntl(device->timer_fd, F_DUPFD_CLOEXEC, 0);
}

void shm_release_spare_fds(struct shm_device *device)
{
	for (size_t i = 0; i < SHM_SPARE_FDS; i++) {
		if (device->spare_fds[i] >= 0)
			close(device->spare_fds[i]);
		device->spare_fds[i] = -1;
	}
}

/* Without a network, any free number among those that no service is given will do as a port. */
static int listen_at(struct weft_address *address)
{
	int listener = -EADDRINUSE;

	if (address->id || address->port)
		return shm_socket_listen(address);
	for (int i = 0; i < PORT_ATTEMPTS && listener == -EADDRINUSE; i++) {
		address->port =
			FIRST_DYNAMIC_PORT + weft_random() % (UINT16_MAX - FIRST_DYNAMIC_PORT);
		listener = shm_socket_listen(address);
	}
	return listener;
}

int shm_open_port(struct weft_device *base, struct weft_address *address, struct weft_port **port)
{
	int listener = listen_at(address);
	struct shm_port *made;

	if (listener < 0)
		return listener;
	made = calloc(1, sizeof(*made));
	if (!made) {
		weft_fork_close(listener);
		return -ENOMEM;
	}
	made->base.device = base;
	made->listener = listener;
	made->postponed = -1;
	weft_list_init(&made->stalled_entry);
	*port = &made->base;
	return 0;
}

int shm_start_port(struct weft_port *base, const struct weft_address *address)
{
	struct shm_device *device = shm_device_of(base->device);
	struct shm_port *port = shm_port_of(base);

	if (port->started)
		return 0;
	port->started = true;
	port->address = *address;
	/* By edge, because a connection that cannot be accepted would stay ready for ever. */
	return shm_watch(device, port->listener, EPOLLIN | EPOLLET, port);
}

/* A child between vfork and exec shares the descriptor, so closing would not be enough. */
static void unwatch(struct shm_device *device, int fd)
{
	epoll_ctl(device->base.wait_fd, EPOLL_CTL_DEL, fd, NULL);
	weft_fork_close(fd);
}

static void dismiss(struct shm_device *device, struct caller *caller)
{
	if (caller->connection != caller->port->postponed)
		unwatch(device, caller->connection);
	weft_list_unlink(&caller->entry);
	device->caller_count--;
	free(caller);
}

void shm_close_port(struct weft_port *base)
{
	struct shm_device *device = shm_device_of(base->device);
	struct shm_port *port = shm_port_of(base);
	struct caller *caller;

	weft_list_for_each_safe(caller, &device->callers, entry)
		if (caller->port == port)
			dismiss(device, caller);
	if (port->postponed >= 0)
		unwatch(device, port->postponed);
	unwatch(device, port->listener);
	weft_list_unlink(&port->stalled_entry);
	free(port);
}

static void stall(struct shm_port *port)
{
	struct shm_device *device = shm_device_of(port->base.device);

	weft_list_enlist(&device->stalled_ports, &port->stalled_entry);
	shm_retry_soon(device);
}

/*
 * Returns false if the datagram is yet to come, or to be read. With `last`, it can no longer come.
 * One that cannot be taken now becomes the port's `postponed`, and all others wait behind it.
 */
static bool read_datagram(struct shm_port *port, int connection, bool last)
{
	struct shm_delivery delivery;
	int error;

	if (port->postponed >= 0)
		return false;
	if (last)
		shutdown(connection, SHUT_RD);
	error = shm_socket_receive(connection, &delivery);
	if (error)
		return error != -EAGAIN || last;
	if (!shm_handshake_on_datagram(port, &delivery)) {
		port->postponed = connection;
		stall(port);
	}
	while (delivery.fd_count)
		close(delivery.fds[--delivery.fd_count]);
	return true;
}

static void read_callers(struct shm_device *device)
{
	struct caller *caller;

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that unlinking moves the head. */
	weft_list_for_each_safe(caller, &device->callers, entry)
		if (read_datagram(caller->port, caller->connection,
				  device->caller_count > CALLER_LIMIT))
			dismiss(device, caller);
}

static void hang_up(struct shm_port *port, int connection)
{
	if (connection != port->postponed)
		weft_fork_close(connection);
}

static void take_call(struct shm_device *device, struct shm_port *port, int connection)
{
	struct caller *caller;

	/* One sender's datagrams are read in the order of their sending. */
	read_callers(device);
	if (read_datagram(port, connection, false)) {
		hang_up(port, connection);
		return;
	}
	caller = malloc(sizeof(*caller));
	if (!caller || shm_watch(device, connection, EPOLLIN | EPOLLET, port)) {
		read_datagram(port, connection, true);
		hang_up(port, connection);
		free(caller);
		return;
	}
	*caller = (struct caller){ .port = port, .connection = connection };
	weft_list_append(&device->callers, &caller->entry);
	device->caller_count++;
}

static void retry_postponed(struct shm_device *device, struct shm_port *port)
{
	int connection = port->postponed;

	if (connection < 0)
		return;
	port->postponed = -1;
	read_datagram(port, connection, true);
	if (connection != port->postponed)
		unwatch(device, connection);
}

void shm_listen(struct shm_port *port)
{
	struct shm_device *device = shm_device_of(port->base.device);
	struct shm_datagram foreign;

	weft_list_remove(&port->stalled_entry);
	retry_postponed(device, port);
	read_callers(device);
	while (port->postponed < 0) {
		int connection = shm_socket_accept(port->listener, &foreign);

		if (connection == -EAGAIN)
			return;
		if (connection >= 0)
			take_call(device, port, connection);
		else if (connection == -EACCES)
			shm_handshake_on_foreign_datagram(port, &foreign);
		else
			break;
	}
	stall(port);
}
