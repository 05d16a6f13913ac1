/* Entries for the slots of ops tables that weft does not serve. libfabric calls slots blindly. */
#ifndef WEFT_API_UNSUPPORTED_H
#define WEFT_API_UNSUPPORTED_H

#include <rdma/fi_cm.h>
#include <rdma/fi_collective.h>

/* Each returns -FI_ENOSYS, and takes its type from the slot that it fills. */
#define WEFT_UNSUPPORTED(table, slot) __typeof__(*((struct table *)0)->slot) weft_no_##slot

WEFT_UNSUPPORTED(fi_ops, bind);
WEFT_UNSUPPORTED(fi_ops, control);
WEFT_UNSUPPORTED(fi_ops, ops_open);
WEFT_UNSUPPORTED(fi_ops_fabric, passive_ep);
WEFT_UNSUPPORTED(fi_ops_fabric, wait_open);
WEFT_UNSUPPORTED(fi_ops_domain, poll_open);
WEFT_UNSUPPORTED(fi_ops_domain, query_collective);
WEFT_UNSUPPORTED(fi_ops_ep, tx_ctx);
WEFT_UNSUPPORTED(fi_ops_ep, rx_ctx);
WEFT_UNSUPPORTED(fi_ops_cm, getpeer);
WEFT_UNSUPPORTED(fi_ops_cm, connect);
WEFT_UNSUPPORTED(fi_ops_cm, listen);
WEFT_UNSUPPORTED(fi_ops_cm, accept);
WEFT_UNSUPPORTED(fi_ops_cm, reject);
WEFT_UNSUPPORTED(fi_ops_cm, shutdown);
WEFT_UNSUPPORTED(fi_ops_cm, join);

extern struct fi_ops_collective weft_no_collective;

/* The struct fi_ops of an object that has no extension. */
#define WEFT_FID_OPS(close_function, bind_function, control_function)                              \
	{                                                                                          \
		.size = sizeof(struct fi_ops), .close = (close_function), .bind = (bind_function), \
		.control = (control_function), .ops_open = weft_no_ops_open,                       \
	}

#endif
