/* Receives an eager message that comes in pieces, copying each while the sender writes the next. */
#ifndef WEFT_MESSAGE_ASSEMBLY_H
#define WEFT_MESSAGE_ASSEMBLY_H

#include "core/connection/connection.h"

int weft_assembly_on_start(struct weft_connection *connection, uint16_t kind, const void *packet,
			   size_t length);
int weft_assembly_on_part(struct weft_connection *connection, uint16_t kind, const void *packet,
			  size_t length);
/* For a peer whose link is gone. */
void weft_assembly_fail(struct weft_connection *connection, int error, const char *why);
/* Whether a message of the peer's is arriving in a receive of `rx`. */
bool weft_assembly_fills(const struct weft_connection *connection, const struct weft_rx *rx);

#endif
