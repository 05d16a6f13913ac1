/*
 * Each end of a link sends one hello, with the ring that it writes, and may write as soon as that
 * has gone. It does not matter which end speaks first, or whether both do.
 */
#ifndef WEFT_SHM_HANDSHAKE_H
#define WEFT_SHM_HANDSHAKE_H

#include "shm/shm.h"
#include "shm/socket.h"

int shm_connect(struct weft_port *base, const struct weft_address *peer, struct weft_link **link,
		const char **why);
/* Returns false, having done nothing, if the datagram is to be tried again. */
bool shm_handshake_on_datagram(struct shm_port *port, const struct shm_delivery *delivery);
/* For what another user has sent, which may be garbage. */
void shm_handshake_on_foreign_datagram(struct shm_port *port, const struct shm_datagram *datagram);
/* Fails a link whose datagram could not be sent, with `error` as the negative errno. */
void shm_handshake_fail(struct shm_link *link, int error);

#endif
