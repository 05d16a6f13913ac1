/* The target's side of windows: which peer may reach which part of a region by itself. */
#ifndef WEFT_CORE_GRANT_H
#define WEFT_CORE_GRANT_H

#include "core/outbox.h"
#include "core/region.h"

/*
 * Starts to take back a region's windows. Those on pinned memory stay on `region->grants` until
 * their holders answer.
 */
void weft_grant_revoke_region(struct weft_region *region);
/* Ends the grants of a region without waiting any longer. */
void weft_grant_drop_region(struct weft_region *region);
void weft_grant_revoke_endpoint(struct weft_endpoint *endpoint);
/* For a peer whose link is ending. */
void weft_grant_drop_peer(struct weft_peer *peer);

int weft_grant_on_ask(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);
int weft_grant_on_release(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);

#endif
