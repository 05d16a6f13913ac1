/* The target's side of grants: which peer may reach which part of a region by itself. */
#ifndef WEFT_RMA_GRANT_H
#define WEFT_RMA_GRANT_H

#include "core/connection/outbox.h"
#include "core/memory/region.h"

/* Starts to take back a region's grants. Each stays on `region->grants` while it may be in use. */
void weft_grant_revoke_region(struct weft_region *region);
/*
 * Ends the revoked grants that are no longer in use, and with `force` those whose pin can be taken
 * away. Returns the holder of one that is left, or NULL.
 */
struct weft_connection *weft_grant_settle_region(struct weft_region *region, bool force);
void weft_grant_revoke_endpoint(struct weft_endpoint *endpoint);
/* For a peer whose link is ending. */
void weft_grant_drop_connection(struct weft_connection *connection);

int weft_grant_on_ask(struct weft_connection *connection, uint16_t kind, const void *packet,
		      size_t length);
int weft_grant_on_release(struct weft_connection *connection, uint16_t kind, const void *packet,
			  size_t length);

#endif
