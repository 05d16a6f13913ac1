/* Accepts connections and hands their letters to the handshake. */
#include "shm/listener.h"

#include "base/fork.h"
#include "shm/handshake.h"
#include "shm/mail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

/* Connections that may stay open without having sent their letter. */
#define CALLER_LIMIT 32

struct caller {
	struct weft_list entry;
	struct shm_port *port;
	int connection;
};

int shm_watch(struct shm_device *device, int fd, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.fd = fd };

	return epoll_ctl(device->base.wait_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

void shm_take_spare_fds(struct shm_device *device)
{
	for (size_t i = 0; i < SHM_SPARE_FDS; i++)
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

int shm_open_port(struct weft_device *base, struct weft_address *address, struct weft_port **port)
{
	int listener = shm_socket_listen(address);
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
	weft_list_init(&made->entry);
	*port = &made->base;
	return 0;
}

int shm_start_port(struct weft_port *base, const struct weft_address *address)
{
	struct shm_device *device = shm_device_of(base->device);
	struct shm_port *port = shm_port_of(base);

	if (!weft_list_empty(&port->entry))
		return 0;
	port->address = *address;
	weft_list_append(&device->ports, &port->entry);
	/* By edge, because a connection that cannot be accepted would stay ready for ever. */
	return shm_watch(device, port->listener, EPOLLIN | EPOLLET);
}

/* A child between vfork and exec shares the descriptor, so closing would not be enough. */
static void unwatch(struct shm_device *device, int fd)
{
	epoll_ctl(device->base.wait_fd, EPOLL_CTL_DEL, fd, NULL);
	weft_fork_close(fd);
}

static void dismiss(struct shm_device *device, struct caller *caller)
{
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
	unwatch(device, port->listener);
	weft_list_unlink(&port->entry);
	free(port);
}

/* Returns false if the letter is yet to come. With `last`, it can no longer come. */
static bool read_letter(struct shm_port *port, int connection, bool last)
{
	struct shm_delivery delivery;
	int error;

	if (last)
		shutdown(connection, SHUT_RD);
	error = shm_socket_receive(connection, &delivery);
	if (error)
		return error != -EAGAIN || last;
	shm_handshake_on_letter(port, &delivery);
	while (delivery.fd_count)
		close(delivery.fds[--delivery.fd_count]);
	return true;
}

static void read_callers(struct shm_device *device)
{
	struct caller *caller;

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that unlinking moves the head. */
	weft_list_for_each_safe(caller, &device->callers, entry)
		if (read_letter(caller->port, caller->connection,
				device->caller_count > CALLER_LIMIT))
			dismiss(device, caller);
}

static void take_call(struct shm_device *device, struct shm_port *port, int connection)
{
	struct caller *caller;

	/* One sender's letters are read in the order of their sending. */
	read_callers(device);
	if (read_letter(port, connection, false)) {
		weft_fork_close(connection);
		return;
	}
	caller = malloc(sizeof(*caller));
	if (!caller || shm_watch(device, connection, EPOLLIN)) {
		read_letter(port, connection, true);
		weft_fork_close(connection);
		free(caller);
		return;
	}
	*caller = (struct caller){ .port = port, .connection = connection };
	weft_list_append(&device->callers, &caller->entry);
	device->caller_count++;
}

void shm_listen(struct shm_device *device)
{
	struct shm_port *port;

	shm_release_spare_fds(device);
	read_callers(device);
	weft_list_for_each(port, &device->ports, entry) {
		int connection;

		while ((connection = shm_socket_accept(port->listener)) >= 0)
			take_call(device, port, connection);
		if (connection != -EAGAIN)
			shm_mail_set_timer(device);
	}
	shm_take_spare_fds(device);
}
