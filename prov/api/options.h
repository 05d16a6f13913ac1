/* The calls of a struct fi_ops_ep that every kind of context shares. Each takes the lock. */
#ifndef WEFT_API_OPTIONS_H
#define WEFT_API_OPTIONS_H

#include <rdma/fi_endpoint.h>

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
