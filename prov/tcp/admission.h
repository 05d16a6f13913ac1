/* The callee's side of the handshake. */
#ifndef WEFT_TCP_ADMISSION_H
#define WEFT_TCP_ADMISSION_H

#include "tcp/tcp.h"

/* Takes over a connection that the port's listener has accepted. */
void tcp_admission_begin(struct tcp_port *port, int fd);
/* For an event on a caller's socket. */
void tcp_admission_advance(struct tcp_source *source);
/* Tells a caller why it is not let in, and closes its socket. */
void tcp_admission_refuse(int fd, enum tcp_verdict verdict);

/* Hangs up on the oldest caller that has shown no token. Returns false if there is none. */
bool tcp_admission_evict(struct tcp_device *device);
/* Hangs up on the callers whose time is over. */
void tcp_admission_chores(struct tcp_device *device, uint64_t now);
void tcp_admission_forget_port(struct tcp_port *port);

#endif
