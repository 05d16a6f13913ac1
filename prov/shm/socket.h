/*
 * Abstract Unix sockets. Each datagram has a connection of its own, so that the user at the other
 * end is known before anything is sent, and no descriptor is kept for a peer.
 */
#ifndef WEFT_SHM_SOCKET_H
#define WEFT_SHM_SOCKET_H

#include "shm/layout.h"

#include <sys/types.h>

#define SHM_DATAGRAM_FDS 2

struct shm_delivery {
	struct shm_datagram datagram;
	int fds[SHM_DATAGRAM_FDS];
	size_t fd_count;
	bool truncated; /* we had no room for some descriptors */
	pid_t pid;      /* in our namespace; 0 if it has none there */
};

/* These return a descriptor or a negative errno. Close it with weft_fork_close. */
int shm_socket_listen(const struct weft_address *address);
/* -EAGAIN: the listener's queue is full. -EACCES: it belongs to another user. */
int shm_socket_dial(const struct weft_address *address);
/* -EACCES: the caller was another user, and what it sent is in `foreign`. */
int shm_socket_accept(int listener, struct shm_datagram *foreign);
/* Dials and sends a datagram without descriptors, to any user. One attempt. */
void shm_socket_post(const struct weft_address *address, const struct shm_datagram *datagram);
int shm_socket_open_wake(uint32_t *id);

/* The process that opened the listener at the other end, or 0. */
pid_t shm_socket_owner(int connection);
/* Whether the process that opened the listener at the other end has exited. */
bool shm_socket_is_orphaned(int connection);

/* -EAGAIN: try a new connection later. */
int shm_socket_send(int connection, const struct shm_datagram *datagram, const int *fds,
		    size_t count);
/*
 * -EAGAIN: nothing has come yet. On success the caller closes the delivery's descriptors. The
 * datagram can be read again until the connection is closed.
 */
int shm_socket_receive(int connection, struct shm_delivery *delivery);

bool shm_socket_wake(int wake_fd, uint32_t id);
void shm_socket_clear_wake(int wake_fd);

#endif
