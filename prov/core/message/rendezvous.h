/* The sender's side of a rendezvous: the payload stays here until the receiver fetches it. */
#ifndef WEFT_MESSAGE_RENDEZVOUS_H
#define WEFT_MESSAGE_RENDEZVOUS_H

#include "core/connection/operation.h"

/* As weft_send_start. `small`: the receiver is to fetch it without a match, when it has the memory.
 */
bool weft_rendezvous_start(struct weft_operation *operation, bool small);
/* Takes back the payloads from a peer whose link is ending, and moves their sends to `doomed`. */
void weft_rendezvous_abandon(struct weft_peer *peer, struct weft_list *doomed);

int weft_rendezvous_on_pull(struct weft_peer *peer, uint16_t kind, const void *packet,
			    size_t length);
int weft_rendezvous_on_finish(struct weft_peer *peer, uint16_t kind, const void *packet,
			      size_t length);
int weft_rendezvous_on_unmatched(struct weft_peer *peer, uint16_t kind, const void *packet,
				 size_t length);

#endif
