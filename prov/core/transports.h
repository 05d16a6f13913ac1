/* The transports that were built, and those of them that the settings allow. */
#ifndef WEFT_CORE_TRANSPORTS_H
#define WEFT_CORE_TRANSPORTS_H

#include "transport.h"

#define WEFT_NO_TRANSPORT                                                                          \
	"no transport that both ends have leads to the peer: between hosts, FI_WEFT_TRANSPORTS "   \
	"needs tcp, or verbs and an RDMA device"

extern const char *const weft_transport_names[WEFT_TRANSPORT_LIMIT];
/* In order of preference, ending with NULL. */
extern const struct weft_transport *weft_transports[WEFT_TRANSPORT_LIMIT + 1];

/* Reads every setting. Returns false, having logged why, if one is wrong. */
bool weft_transports_load(void);
/* Whether some allowed transport can run on this host. */
bool weft_transports_usable(void);
bool weft_transports_reach_other_hosts(void);
/* Whether to go on without a transport that failed to open. Logs a fall back from RDMA. */
bool weft_transports_may_skip(const struct weft_transport *transport, int error);

#endif
