/* The way in: reads a link's socket and delivers its packets. */
#ifndef WEFT_TCP_RECEIVE_H
#define WEFT_TCP_RECEIVE_H

#include "tcp/tcp.h"

/* Does a bounded amount of reading, and returns whether anything came or the link broke. */
bool tcp_receive(struct tcp_link *link);
/* Delivers what had arrived when the socket failed. A goodbye in it replaces the error. */
void tcp_receive_remains(struct tcp_link *link);

#endif
