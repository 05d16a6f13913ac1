/* The transports that were built, and those of them that the settings allow. */
#ifndef WEFT_CORE_TRANSPORTS_H
#define WEFT_CORE_TRANSPORTS_H

#include "transport.h"

#define WEFT_NO_TRANSPORT "the peer is on another host, and no RDMA device leads there"

extern const char *const weft_transport_names[WEFT_TRANSPORT_LIMIT];
/* In order of preference, ending with NULL. */
extern const struct weft_transport *weft_transports[WEFT_TRANSPORT_LIMIT + 1];

/* Reads every setting. Returns false, having logged why, if one is wrong. */
bool weft_transports_load(void);
/* Whether some allowed transport can run on this host. */
bool weft_transports_usable(void);
bool weft_transports_reach_other_hosts(void);

#endif
