/*
 * rdma_cm waits a minute for a dead host, and shows no difference from a stopped process. A ping
 * is a request to a port that cannot have a listener, which a living host's kernel refuses at once.
 */
#ifndef WEFT_VERBS_PING_H
#define WEFT_VERBS_PING_H

#include "verbs/link.h"

/* For a link in the middle of its handshake. Replaces any earlier ping. */
void weft_verbs_ping(struct verbs_link *link);
/* Takes an event of `link->ping`, and sets `link->heard` if it is the answer. */
void weft_verbs_advance_ping(struct verbs_link *link, enum rdma_cm_event_type event);

#endif
