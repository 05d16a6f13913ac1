/* The life of a link, and the lists that say what it needs. */
#ifndef WEFT_TCP_LINK_H
#define WEFT_TCP_LINK_H

#include "tcp/tcp.h"

/* The link is dialling. NULL when memory is out. */
struct tcp_link *tcp_link_create(struct tcp_port *port, const struct weft_address *peer);
/* Gives it a socket whose handshake is over, in place of any calls of its own. */
void tcp_link_open(struct tcp_link *link, int fd);
void tcp_link_destroy(struct tcp_link *link);

/* Has the next turn tell the owner. Only the first cause counts. */
void tcp_link_break(struct tcp_link *link, int error, const char *why);
/* The same for a socket that has failed with this negative errno, or ended with 0. */
void tcp_link_break_on_socket(struct tcp_link *link, int error);

void tcp_link_make_due(struct tcp_link *link);
void tcp_link_set_busy(struct tcp_link *link, bool busy);
void tcp_link_set_blocked(struct tcp_link *link, bool blocked);

weft_inline bool tcp_link_is_busy(const struct tcp_link *link)
{
	return !weft_list_empty(&link->busy_entry);
}

#endif
