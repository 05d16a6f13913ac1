/* Opening and closing endpoints, with the lock held. */
#ifndef WEFT_RUNTIME_ENDPOINT_LIFE_H
#define WEFT_RUNTIME_ENDPOINT_LIFE_H

#include "core/endpoint.h"

/* `endpoint` is zeroed. A `wanted` address with a port and no id makes it well-known. */
int weft_endpoint_init(struct weft_endpoint *endpoint, struct weft_domain *domain,
		       const struct weft_address *wanted, size_t rx_count);
/* Moves an endpoint that is not enabled yet. */
int weft_endpoint_rename(struct weft_endpoint *endpoint, const struct weft_address *wanted);
int weft_endpoint_enable(struct weft_endpoint *endpoint);
/* Follows weft_close_links. */
void weft_endpoint_destroy(struct weft_endpoint *endpoint);

#endif
