/* The system calls behind datagrams and wake-ups. */
#include "shm/socket.h"

#include "base/fork.h"
#include "weft/cancel.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_FLAGS (SOCK_CLOEXEC | SOCK_NONBLOCK)

struct name {
	struct sockaddr_un address;
	socklen_t length;
};

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(SHM_DATAGRAM_FDS * sizeof(int))];
};

static struct name make_name(const char *kind, uint32_t number)
{
	struct name name = { .address.sun_family = AF_UNIX };
	int length = snprintf(name.address.sun_path + 1, sizeof(name.address.sun_path) - 1,
			      "weft-%s-%u", kind, number);

	name.length = offsetof(struct sockaddr_un, sun_path) + 1 + length;
	return name;
}

static struct name name_of(const struct weft_address *address)
{
	return weft_address_is_well_known(address) ? make_name("service", address->port)
						   : make_name("endpoint", address->id);
}

static int abandon(int fd)
{
	int error = errno;

	weft_fork_close(fd);
	return -error;
}

static int open_bound(int type, struct name name)
{
	int fd = weft_fork_guard(socket(AF_UNIX, type | SOCKET_FLAGS, 0));

	if (fd < 0 || bind(fd, (struct sockaddr *)&name.address, name.length))
		return abandon(fd);
	return fd;
}

int shm_socket_listen(const struct weft_address *address)
{
	int fd = open_bound(SOCK_SEQPACKET, name_of(address));

	return fd >= 0 && listen(fd, SOMAXCONN) ? abandon(fd) : fd;
}

int shm_socket_open_wake(uint32_t *id)
{
	int fd;

	do {
		*id = (uint32_t)weft_random();
		fd = open_bound(SOCK_DGRAM, make_name("wake", *id));
	} while (fd == -EADDRINUSE);
	return fd;
}

static bool is_same_user(int connection, pid_t *pid)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return false;
	*pid = peer.pid;
	return peer.uid == geteuid();
}

/* A child made without fork's handlers keeps its parent's socket listening. */
static bool has_exited(pid_t pid)
{
	struct pollfd process = { (int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0 };
	bool exited = process.fd < 0 ? errno == ESRCH : poll(&process, 1, 0) == 1;

	if (process.fd >= 0)
		close(process.fd);
	return exited;
}

pid_t shm_socket_owner(int connection)
{
	pid_t pid;

	return is_same_user(connection, &pid) ? pid : 0;
}

bool shm_socket_is_orphaned(int connection)
{
	pid_t pid = shm_socket_owner(connection);

	return pid && has_exited(pid);
}

static int dial(const struct weft_address *address)
{
	int fd = weft_fork_guard(socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0));
	struct name name = name_of(address);

	return fd < 0 || connect(fd, (struct sockaddr *)&name.address, name.length) ? abandon(fd)
										    : fd;
}

int shm_socket_dial(const struct weft_address *address)
{
	int fd = dial(address);
	pid_t pid;

	if (fd < 0 || is_same_user(fd, &pid))
		return fd;
	weft_fork_close(fd);
	return -EACCES;
}

void shm_socket_post(const struct weft_address *address, const struct shm_datagram *datagram)
{
	int fd = dial(address);

	if (fd >= 0)
		shm_socket_send(fd, datagram, NULL, 0);
	weft_fork_close(fd);
}

int shm_socket_accept(int listener, struct shm_datagram *foreign)
{
	int fd = weft_fork_guard(accept4(listener, NULL, NULL, SOCKET_FLAGS));
	pid_t pid;

	if (fd < 0)
		return -errno;
	if (is_same_user(fd, &pid))
		return fd;
	/* Without room for them, its descriptors are dropped. */
	if (recv(fd, foreign, sizeof(*foreign), MSG_TRUNC) != sizeof(*foreign))
		*foreign = (struct shm_datagram){ 0 };
	weft_fork_close(fd);
	return -EACCES;
}

int shm_socket_send(int connection, const struct shm_datagram *datagram, const int *fds,
		    size_t count)
{
	struct iovec body = { (void *)datagram, sizeof(*datagram) };
	struct msghdr message = { .msg_iov = &body, .msg_iovlen = 1 };
	union control control;

	if (count) {
		memset(&control, 0, sizeof(control));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
		memcpy(CMSG_DATA(&control.header), fds, count * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(count * sizeof(int));
	}
	if (sendmsg(connection, &message, MSG_NOSIGNAL) >= 0)
		return 0;
	/* Too many descriptors are in flight, or a busy listener has hung up on us. */
	return errno == ETOOMANYREFS || errno == EPIPE || errno == ECONNRESET ? -EAGAIN : -errno;
}

int shm_socket_receive(int connection, struct shm_delivery *delivery)
{
	struct iovec body = { &delivery->datagram, sizeof(delivery->datagram) };
	union control control;
	struct msghdr message = { .msg_iov = &body,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t length = recvmsg(connection, &message, MSG_CMSG_CLOEXEC | MSG_PEEK);
	struct cmsghdr *header;

	/*
	 * Linux looks for a message and then for a hang-up, so it reports the end of a connection
	 * whose sender did both in between. The datagram is there all the same.
	 */
	if (!length && !message.msg_controllen) {
		message.msg_controllen = sizeof(control);
		length = recvmsg(connection, &message, MSG_CMSG_CLOEXEC | MSG_PEEK);
	}
	if (length < 0)
		return -errno;
	header = CMSG_FIRSTHDR(&message);
	delivery->fd_count = 0;
	delivery->truncated = message.msg_flags & MSG_CTRUNC;
	if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
		delivery->fd_count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(delivery->fds, CMSG_DATA(header), delivery->fd_count * sizeof(int));
	}
	if (length == sizeof(delivery->datagram) && !(message.msg_flags & MSG_TRUNC) &&
	    weft_address_is_valid(&delivery->datagram.from) &&
	    is_same_user(connection, &delivery->pid))
		return 0;
	while (delivery->fd_count)
		close(delivery->fds[--delivery->fd_count]);
	return -EPROTO;
}

bool shm_socket_wake(int wake_fd, uint32_t id)
{
	struct name name = make_name("wake", id);
	WEFT_NO_CANCELLATION;

	return sendto(wake_fd, "", 1, MSG_NOSIGNAL, (struct sockaddr *)&name.address,
		      name.length) == 1;
}

void shm_socket_clear_wake(int wake_fd)
{
	char bytes[1];

	/* Any more leave the socket readable. */
	for (int i = 0; i < 8 && recv(wake_fd, bytes, sizeof(bytes), 0) >= 0; i++)
		continue;
}
