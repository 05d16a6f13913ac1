/*
 * A packet is confirmed once it would survive this process's death. Being in the socket is not
 * enough, as the kernel discards what it holds if the socket is closed with input unread.
 */
#ifndef WEFT_TCP_CONFIRM_H
#define WEFT_TCP_CONFIRM_H

#include "tcp/tcp.h"

/* For the packet that was committed last. Returns false when memory is out. */
bool tcp_await_confirmation(struct tcp_link *link);
/* Takes the peer's count of packets. Returns false if that cannot be true. */
bool tcp_take_receipt(struct tcp_link *link, uint32_t packets);
/* Confirms what the peer's host has acknowledged, for a peer that is stopped or gone. */
void tcp_take_acknowledgements(struct tcp_link *link);

#endif
