/* Opening and closing domains. These calls take the lock themselves where they need it. */
#ifndef WEFT_CORE_DOMAIN_LIFE_H
#define WEFT_CORE_DOMAIN_LIFE_H

#include "base/fork.h"
#include "core/domain.h"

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

#endif
