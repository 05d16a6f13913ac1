/* The caller's side of the handshake. */
#ifndef WEFT_TCP_DIAL_H
#define WEFT_TCP_DIAL_H

#include "tcp/tcp.h"

int tcp_connect(struct weft_port *base, const struct weft_address *peer,
		struct weft_link **connected, const char **why);
/* For an event on the dial's socket. */
void tcp_dial_advance(struct tcp_dial *dial);
/* Starts the dials whose time has come. */
void tcp_dial_chores(struct tcp_device *device, uint64_t now);

/* Whether the peer may have accepted one of the link's own calls already. */
bool tcp_dial_awaits_verdict(const struct tcp_link *link);
/* Whether the peer's host has taken a call that the peer has yet to answer. */
bool tcp_dial_is_unanswered(const struct tcp_link *link);

#endif
