/* Binds queues, counters and shared contexts to a context, and unbinds them. */
#include "api/binding.h"

#include "api/alias.h"
#include "api/atomic.h"
#include "api/cntr.h"
#include "api/cq.h"
#include "api/message.h"
#include "api/rma.h"
#include "api/unsupported.h"
#include "api/work.h"
#include "core/message/matcher.h"
#include "core/rma/grant.h"
#include "core/runtime/trigger.h"

#include <rdma/fi_errno.h>

#define COUNTED_EVENTS (FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)

void weft_context_init(struct weft_context *context, struct weft_domain *domain, struct fid fid)
{
	/* Having no routes, it fails the data calls of a context that cannot transmit. */
	static struct weft_endpoint nowhere;

	context->fid.fid = fid;
	context->fid.msg = &weft_message_ops;
	context->fid.tagged = &weft_tagged_ops;
	context->fid.rma = &weft_rma_ops;
	context->fid.atomic = &weft_atomic_ops;
	context->fid.collective = &weft_no_collective;
	context->tx.domain = domain;
	context->tx.endpoint = &nowhere;
	context->origin = context;
	weft_list_init(&context->deferred);
	weft_list_init(&context->copies);
}

static int bind_cq(struct weft_context *context, struct fid *cq, uint64_t flags)
{
	uint64_t forced = flags & FI_SELECTIVE_COMPLETION ? 0 : FI_COMPLETION;
	bool transmit = (flags & FI_TRANSMIT) && context->transmits;
	bool receive = (flags & FI_RECV) && context->rx;
	int error = 0;

	if ((flags & ~(COUNTED_EVENTS | FI_SELECTIVE_COMPLETION | FI_COMPLETION)) ||
	    !(transmit || receive))
		return -FI_EBADFLAGS;
	if (transmit) {
		error = weft_cq_bind(&context->tx.cq, cq, context->tx.domain);
		if (error)
			return error;
		context->forced_tx_flags = forced;
		weft_context_set_tx_flags(context, context->tx_op_flags);
	}
	if (receive) {
		error = weft_cq_bind(&context->rx->cq, cq, context->tx.domain);
		if (!error)
			context->rx->forced_flags = forced;
	}
	return error;
}

static int bind_counter(struct weft_context *context, struct fid_cntr *counter, uint64_t flags)
{
	struct weft_counter_slot slots[WEFT_COUNTER_KINDS];
	size_t count = weft_context_counters(context, slots);
	int error = 0;

	if (flags & ~COUNTED_EVENTS)
		return -FI_EBADFLAGS;
	for (size_t i = 0; i < count && !error; i++)
		if (flags & slots[i].event)
			error = weft_cntr_bind(slots[i].counter, counter, context->tx.domain);
	/* Peers that reach our regions by themselves must learn to tell us. */
	if (context->rx && (flags & (FI_REMOTE_READ | FI_REMOTE_WRITE)))
		weft_grant_revoke_endpoint(context->rx->endpoint);
	return error;
}

static int bind_shared(struct weft_context *context, struct weft_context *shared,
		       struct weft_context **slot)
{
	if (context->fid.fid.fclass != FI_CLASS_EP || *slot ||
	    shared->tx.domain != context->tx.domain)
		return -FI_EINVAL;
	if (context->tx.endpoint->enabled)
		return -FI_EOPBADSTATE;
	*slot = shared;
	shared->users++;
	if (!shared->matcher)
		return 0;
	context->matcher = shared->matcher;
	context->rx->matcher = shared->matcher;
	context->directed = false;
	if (!shared->matcher->default_rx)
		shared->matcher->default_rx = context->rx;
	return 0;
}

int weft_context_bind(struct weft_context *context, struct fid *fid, uint64_t flags)
{
	switch (fid->fclass) {
	case FI_CLASS_CQ:
		return bind_cq(context, fid, flags);
	case FI_CLASS_CNTR:
		return bind_counter(context, (struct fid_cntr *)fid, flags);
	case FI_CLASS_STX_CTX:
		return bind_shared(context, weft_context_of(fid), &context->shared_tx);
	case FI_CLASS_SRX_CTX:
		return bind_shared(context, weft_context_of(fid), &context->owner);
	case FI_CLASS_MR: /* A region is valid on every endpoint of its domain. */
		return 0;
	default:
		return -FI_EINVAL;
	}
}

/* Work that has started ends unseen, and the rest never starts. */
static void silence_work(struct weft_context *origin)
{
	struct weft_context *copy;

	weft_list_for_each(copy, &origin->copies, copy_entry) {
		if (!copy->work)
			continue;
		weft_trigger_drop(&copy->deferred);
		weft_cntr_unbind(&copy->work->counter);
		copy->work->event = 0;
		copy->tx.cq = NULL;
	}
}

void weft_context_unbind_queues(struct weft_context *context)
{
	struct weft_counter_slot slots[WEFT_COUNTER_KINDS];
	size_t count = weft_context_counters(context, slots);

	weft_trigger_drop(&context->deferred);
	silence_work(context);
	for (size_t i = 0; i < count; i++)
		weft_cntr_unbind(slots[i].counter);
	weft_cq_unbind(&context->tx.cq);
	if (context->rx)
		weft_cq_unbind(&context->rx->cq);
	weft_aliases_refresh(context);
}

void weft_context_release_shared(struct weft_context *context)
{
	if (context->owner)
		context->owner->users--;
	if (context->shared_tx)
		context->shared_tx->users--;
	context->owner = NULL;
	context->shared_tx = NULL;
}
