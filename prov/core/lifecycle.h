/* Opening and closing domains, endpoints and regions, and following changes to an AV. */
#ifndef WEFT_CORE_LIFECYCLE_H
#define WEFT_CORE_LIFECYCLE_H

#include "base/fork.h"
#include "core/endpoint.h"
#include "core/region.h"

/* These three take the lock themselves where they need it. The rest are called with it held. */

/* `domain` is zeroed but for its format, its addressing and `automatic`. */
int weft_domain_init(struct weft_domain *domain);
void weft_domain_destroy(struct weft_domain *domain);
/* Flushes and stops the domains that are still open when the provider is unloaded. */
void weft_domains_stop(void);

/* A forked child has none of what stands behind a domain, so closing is all that it may do. */
static inline bool weft_domain_is_inherited(const struct weft_domain *domain)
{
	return domain->fork_generation != weft_fork_generation();
}

/* `endpoint` is zeroed. A `wanted` address with a port and no id makes it well-known. */
int weft_endpoint_init(struct weft_endpoint *endpoint, struct weft_domain *domain,
		       const struct weft_address *wanted, size_t rx_count);
/* Moves an endpoint that is not enabled yet. */
int weft_endpoint_rename(struct weft_endpoint *endpoint, const struct weft_address *wanted);
int weft_endpoint_enable(struct weft_endpoint *endpoint);
/* Lets what counts as sent leave. Comes before the contexts lose their queues and counters. */
void weft_endpoint_linger(struct weft_endpoint *endpoint);
/* Gives the operations of a transmit context that is closing time to finish. */
void weft_endpoint_drain(struct weft_tx *tx);
/* Drops all else. The contexts have no queues or counters any more. */
void weft_endpoint_destroy(struct weft_endpoint *endpoint);

/* On return no peer touches the region by itself, until it is granted a new window. */
void weft_region_recall(struct weft_domain *domain, struct weft_region *region);

void weft_peers_address_inserted(struct weft_domain *domain, struct weft_address_table *table,
				 fi_addr_t index);
void weft_peers_address_removed(struct weft_domain *domain, struct weft_address_table *table,
				fi_addr_t index);

#endif
