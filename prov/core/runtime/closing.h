/*
 * Closes that depend on peers. Each takes the lock itself, and lets go of it while it waits, so
 * that only its caller does.
 */
#ifndef WEFT_RUNTIME_CLOSING_H
#define WEFT_RUNTIME_CLOSING_H

#include "core/endpoint.h"
#include "core/memory/region.h"

/* Waits until the grants that have been revoked are gone: no peer touches the region by them. */
void weft_close_grants(struct weft_domain *domain, struct weft_region *region);

/* Lets what counts as sent leave. */
void weft_close_flush(struct weft_endpoint *endpoint);
/* Ends the links. The endpoint's contexts have no queues or counters any more. */
void weft_close_links(struct weft_endpoint *endpoint);

/* For one context of a scalable endpoint: waits until no peer writes to its buffers. */
void weft_close_tx(struct weft_tx *tx);
void weft_close_rx(struct weft_rx *rx);

#endif
