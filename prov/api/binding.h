/* Sets a context up: its defaults, what is bound to it, and its options. */
#ifndef WEFT_API_BINDING_H
#define WEFT_API_BINDING_H

#include "api/context.h"

/* Points the fid at the data calls. */
void weft_context_init(struct weft_context *context, struct weft_domain *domain, struct fid fid);
/* Take an attribute's flags and capabilities. */
void weft_context_set_tx(struct weft_context *context, struct weft_endpoint *endpoint,
			 uint64_t op_flags);
void weft_context_set_rx(struct weft_context *context, struct weft_rx *rx, uint64_t op_flags,
			 uint64_t caps);

/* The rest need the lock. */

/* Binds a completion queue, a counter or a shared context. */
int weft_context_bind(struct weft_context *context, struct fid *fid, uint64_t flags);
void weft_context_unbind_all(struct weft_context *context);
/* Makes a copy, which goes on the list of its origin. */
void weft_context_copy(struct weft_context *copy, const struct weft_context *context);
/* `flags` hold FI_TRANSMIT or FI_RECV, and the new defaults of that side. */
int weft_context_set_flags(struct weft_context *context, uint64_t flags);
/* The counter that is bound for an event such as FI_SEND, or NULL. */
struct weft_counter *weft_context_counter(struct weft_context *context, uint64_t event);

/* FI_GETOPSFLAG, FI_SETOPSFLAG and FI_ALIAS. Takes the lock. */
int weft_context_control(struct weft_context *context, int command, void *argument);

/* These take the lock, and fill a struct fi_ops_ep. */
ssize_t weft_context_cancel(fid_t fid, void *operation);
int weft_context_getopt(fid_t fid, int level, int name, void *value, size_t *size);
int weft_context_setopt(fid_t fid, int level, int name, const void *value, size_t size);
ssize_t weft_context_rx_size_left(struct fid_ep *ep);
ssize_t weft_context_tx_size_left(struct fid_ep *ep);

#define WEFT_CONTEXT_OPS(tx_ctx_function, rx_ctx_function)                                         \
	{                                                                                          \
		.size = sizeof(struct fi_ops_ep), .cancel = weft_context_cancel,                   \
		.getopt = weft_context_getopt, .setopt = weft_context_setopt,                      \
		.tx_ctx = (tx_ctx_function), .rx_ctx = (rx_ctx_function),                          \
		.rx_size_left = weft_context_rx_size_left,                                         \
		.tx_size_left = weft_context_tx_size_left,                                         \
	}

#endif
