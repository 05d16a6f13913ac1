/*
 * What stands behind a fid_ep: an endpoint, a scalable endpoint or one of its contexts, or a
 * shared receive context. One struct serves them all, so that the data calls need not tell.
 */
#ifndef WEFT_API_CONTEXT_H
#define WEFT_API_CONTEXT_H

#include "core/completion/counter.h"
#include "core/completion/cq.h"
#include "core/connection/address_table.h"
#include "core/endpoint.h"

#include <rdma/fi_endpoint.h>

struct weft_context {
	struct fid_ep fid;
	struct weft_tx tx;            /* `domain` and `endpoint` are never NULL */
	uint64_t tx_flags;            /* of the calls that take none */
	uint64_t forced_tx_flags;     /* FI_COMPLETION unless completions are selective */
	struct weft_matcher *matcher; /* NULL unless it receives */
	uint64_t rx_flags;
	bool directed; /* FI_DIRECTED_RECV */
	bool transmits;

	uint64_t tx_op_flags;       /* as the application set them */
	struct weft_rx *rx;         /* NULL if `matcher` is NULL or belongs to no endpoint */
	struct weft_context *owner; /* the scalable endpoint, or the shared context that is bound */
	struct weft_context *shared_tx;
	unsigned users; /* aliases, and contexts that have this one as `owner` or `shared_tx` */
	struct weft_list deferred; /* triggered posts that have not started */

	/* Aliases and deferred work post through copies of a context. */
	struct weft_context *origin; /* itself unless it is a copy */
	struct weft_list copies;
	struct weft_list copy_entry;
	struct weft_work *work; /* that this copy is part of, if any */
	bool closed;            /* an alias that the application no longer holds */
};

weft_inline struct weft_context *weft_context_of(struct fid *fid)
{
	return weft_container_of(fid, struct weft_context, fid.fid);
}

weft_inline struct weft_lock *weft_context_lock(struct weft_context *context)
{
	return &context->tx.domain->lock;
}

struct weft_counter_slot {
	uint64_t event; /* such as FI_SEND */
	struct weft_counter **counter;
};

#define WEFT_COUNTER_KINDS 6

/* These two take an attribute's flags and capabilities. */
void weft_context_set_tx(struct weft_context *context, struct weft_endpoint *endpoint,
			 uint64_t op_flags);
void weft_context_set_rx(struct weft_context *context, struct weft_rx *rx, uint64_t op_flags,
			 uint64_t caps);

/* The rest need the lock. */

/* Makes a copy, which goes on the list of its origin. */
void weft_context_copy(struct weft_context *copy, const struct weft_context *context);

void weft_context_set_tx_flags(struct weft_context *context, uint64_t op_flags);
/* For both, the flags given hold FI_TRANSMIT or FI_RECV. */
int weft_context_set_flags(struct weft_context *context, uint64_t flags);
int weft_context_get_flags(const struct weft_context *context, uint64_t *flags);

/* Lists the kinds of counter that the context can have, and returns how many. */
size_t weft_context_counters(struct weft_context *context, struct weft_counter_slot *slots);
/* The counter that is bound for an event, or NULL. */
struct weft_counter *weft_context_counter(struct weft_context *context, uint64_t event);

#endif
