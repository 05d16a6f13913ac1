/* The transports that were built, and those of them that the settings allow. */
#ifndef WEFT_CORE_REGISTRY_H
#define WEFT_CORE_REGISTRY_H

#include "transport.h"

#define WEFT_TRANSPORT_LIMIT 2

/* In order of preference, ending with NULL. */
extern const struct weft_transport *weft_transports[WEFT_TRANSPORT_LIMIT + 1];

/* Reads every setting. Returns false, having logged why, if one is wrong. */
bool weft_registry_load(void);
/* Whether some allowed transport can run on this host. */
bool weft_registry_usable(void);
bool weft_registry_reaches_other_hosts(void);

#endif
