/* Sets a context up with its data calls and with what is bound to it. */
#ifndef WEFT_API_BINDING_H
#define WEFT_API_BINDING_H

#include "api/context.h"

/* Points the fid at the data calls. */
void weft_context_init(struct weft_context *context, struct weft_domain *domain, struct fid fid);

/* The rest need the lock. */

/* Binds a completion queue, a counter or a shared context. */
int weft_context_bind(struct weft_context *context, struct fid *fid, uint64_t flags);
/* Unbinds its queues and counters, and drops what waits for a trigger. */
void weft_context_unbind_queues(struct weft_context *context);
/* Lets the scalable endpoint or the shared contexts that it depends on be closed. */
void weft_context_release_shared(struct weft_context *context);

#endif
