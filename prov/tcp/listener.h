/* An endpoint's listening socket. */
#ifndef WEFT_TCP_LISTENER_H
#define WEFT_TCP_LISTENER_H

#include "tcp/tcp.h"

int tcp_open_port(struct weft_device *device, struct weft_address *address,
		  struct weft_port **opened);
int tcp_start_port(struct weft_port *base, const struct weft_address *address);
void tcp_close_port(struct weft_port *base);

/* For an event on the listener. */
void tcp_listener_accept(struct tcp_port *port);
/* Takes the spare descriptor if it is missing, and resumes the ports that had to pause. */
void tcp_listener_chores(struct tcp_device *device);

#endif
