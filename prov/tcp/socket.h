/* The system calls on TCP sockets. None blocks, and errors are negative errnos. */
#ifndef WEFT_TCP_SOCKET_H
#define WEFT_TCP_SOCKET_H

#include "base/address.h"

#include <sys/uio.h>

/* These return a descriptor, to be closed with weft_fork_close. */
/* An unspecified `ip` stands for every address of both families. Fills in a `port` of 0. */
int tcp_socket_listen(const struct in6_addr *ip, uint16_t *port);
int tcp_socket_accept(int listener);
int tcp_socket_dial(const struct in6_addr *ip, uint16_t port);
/* What is written to it comes back. */
int tcp_socket_loop(void);

/* Ends the handshake's limit on how long data may wait, which a stopped peer would exceed. */
void tcp_socket_be_patient(int fd);

/* Neither is a cancellation point. */
ssize_t tcp_socket_write(int fd, struct iovec *parts, size_t count);
ssize_t tcp_socket_read(int fd, struct iovec *parts, size_t count);
/* For a message of the handshake, which an empty socket has room for. Returns 0 or an error. */
int tcp_socket_say(int fd, const void *message, size_t size);
/* Reads on towards `size` bytes. Returns 0 once all have come, or else -EAGAIN or an error. */
int tcp_socket_hear(int fd, void *message, size_t size, size_t *filled);
bool tcp_socket_has_ended(int fd);

/* About as many bytes as a write would take now. */
size_t tcp_socket_room(int fd);
/* The bytes written that the peer's host has not acknowledged. SIZE_MAX if that is unknown. */
size_t tcp_socket_unacknowledged(int fd);
/* Whether the peer's host has left repeated attempts unanswered for this many milliseconds. */
bool tcp_socket_is_unanswered(int fd, size_t milliseconds);

bool tcp_socket_own_ip(int fd, struct in6_addr *ip);
/* Whether the other end is a socket of this user's, in this network namespace. */
bool tcp_socket_is_from_own_user(int fd);

#endif
