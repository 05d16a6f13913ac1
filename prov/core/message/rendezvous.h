/* The sender's side of a rendezvous: the payload stays here until the receiver fetches it. */
#ifndef WEFT_MESSAGE_RENDEZVOUS_H
#define WEFT_MESSAGE_RENDEZVOUS_H

#include "core/connection/operation.h"

/* As weft_send_start. `small`: the receiver is to fetch it without waiting for a match. */
bool weft_rendezvous_start(struct weft_operation *operation, bool small);
/* Takes back the payloads from a peer whose link is ending, and moves their sends to `failed`. */
void weft_rendezvous_abandon(struct weft_connection *connection, struct weft_list *failed);

int weft_rendezvous_on_cts(struct weft_connection *connection, uint16_t kind, const void *packet,
			   size_t length);
int weft_rendezvous_on_fin(struct weft_connection *connection, uint16_t kind, const void *packet,
			   size_t length);
int weft_rendezvous_on_unmatched(struct weft_connection *connection, uint16_t kind,
				 const void *packet, size_t length);

#endif
