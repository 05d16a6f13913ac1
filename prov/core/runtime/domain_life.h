/* Opening and closing domains. These calls take the lock themselves where they need it. */
#ifndef WEFT_RUNTIME_DOMAIN_LIFE_H
#define WEFT_RUNTIME_DOMAIN_LIFE_H

#include "core/domain.h"

/* `domain` is zeroed but for its format, its addressing, `automatic` and `upcalls`. */
int weft_domain_init(struct weft_domain *domain);
void weft_domain_destroy(struct weft_domain *domain);
/* Flushes and stops the domains that are still open when the provider is unloaded. */
void weft_domains_stop(void);

#endif
