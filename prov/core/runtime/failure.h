/* What becomes of a peer's work when its link ends. */
#ifndef WEFT_RUNTIME_FAILURE_H
#define WEFT_RUNTIME_FAILURE_H

#include "core/connection/connection.h"

/* For a link that the transport has ended. May free the peer. */
void weft_failure_link_lost(struct weft_link *link, int error, const char *why);
/*
 * Closes the link, if there is one, and fails all that depends on it. May free the peer. Returns
 * false, and is to be repeated, while the peer may still touch our memory.
 */
bool weft_failure_hang_up(struct weft_connection *connection, int error, const char *why);
/* Fails, or tries again, a connection that is broken or retrying. Returns whether that changed
 * anything. */
bool weft_failure_settle(struct weft_connection *connection);

#endif
