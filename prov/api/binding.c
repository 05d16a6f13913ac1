/* The control calls that every kind of context shares. */
#include "api/binding.h"

#include "api/alias.h"
#include "api/atomic.h"
#include "api/cntr.h"
#include "api/cq.h"
#include "api/message.h"
#include "api/offer.h"
#include "api/rma.h"
#include "api/unsupported.h"
#include "api/work.h"
#include "core/grant.h"
#include "core/matcher.h"
#include "core/trigger.h"

#include <rdma/fi_errno.h>

#define COUNTED_EVENTS (FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define COUNTER_KINDS 6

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

void weft_context_copy(struct weft_context *copy, const struct weft_context *context)
{
	*copy = *context;
	copy->tx.under_way = 0;
	weft_list_init(&copy->deferred);
	weft_list_append(&copy->origin->copies, &copy->copy_entry);
}

static void set_tx_flags(struct weft_context *context, uint64_t op_flags)
{
	context->tx_op_flags = op_flags & WEFT_TX_OP_FLAGS;
	context->tx_flags = context->tx_op_flags | context->forced_tx_flags;
	if (!context->tx.cq)
		context->tx_flags &= ~FI_COMPLETION;
}

void weft_context_set_tx(struct weft_context *context, struct weft_endpoint *endpoint,
			 uint64_t op_flags)
{
	context->transmits = true;
	context->tx.endpoint = endpoint;
	set_tx_flags(context, op_flags);
}

void weft_context_set_rx(struct weft_context *context, struct weft_rx *rx, uint64_t op_flags,
			 uint64_t caps)
{
	context->rx = rx;
	context->matcher = rx->matcher;
	context->rx_flags = op_flags & WEFT_RX_OP_FLAGS;
	context->directed = caps & FI_DIRECTED_RECV;
	rx->source_caps = caps & (FI_SOURCE | FI_SOURCE_ERR);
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
		set_tx_flags(context, context->tx_op_flags);
	}
	if (receive) {
		error = weft_cq_bind(&context->rx->cq, cq, context->tx.domain);
		if (!error)
			context->rx->forced_flags = forced;
	}
	return error;
}

struct counter_slot {
	uint64_t event;
	struct weft_counter **counter;
};

/* Returns how many kinds of counter the context can have. */
static size_t list_counters(struct weft_context *context, struct counter_slot *slots)
{
	struct weft_rx *rx = context->rx;
	size_t count = 0;

	if (context->transmits) {
		slots[count++] = (struct counter_slot){ FI_SEND, &context->tx.send_counter };
		slots[count++] = (struct counter_slot){ FI_READ, &context->tx.read_counter };
		slots[count++] = (struct counter_slot){ FI_WRITE, &context->tx.write_counter };
	}
	if (rx) {
		slots[count++] = (struct counter_slot){ FI_RECV, &rx->receive_counter };
		slots[count++] = (struct counter_slot){ FI_REMOTE_READ, &rx->remote_read_counter };
		slots[count++] =
			(struct counter_slot){ FI_REMOTE_WRITE, &rx->remote_write_counter };
	}
	return count;
}

struct weft_counter *weft_context_counter(struct weft_context *context, uint64_t event)
{
	struct counter_slot slots[COUNTER_KINDS];

	for (size_t i = list_counters(context, slots); i--;)
		if (slots[i].event == event)
			return *slots[i].counter;
	return NULL;
}

static int bind_counter(struct weft_context *context, struct fid_cntr *counter, uint64_t flags)
{
	struct counter_slot slots[COUNTER_KINDS];
	size_t count = list_counters(context, slots);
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
	if (!shared->matcher->home)
		shared->matcher->home = context->rx;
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

void weft_context_unbind_all(struct weft_context *context)
{
	struct counter_slot slots[COUNTER_KINDS];
	size_t count = list_counters(context, slots);

	weft_trigger_drop(&context->deferred);
	silence_work(context);
	for (size_t i = 0; i < count; i++)
		weft_cntr_unbind(slots[i].counter);
	weft_cq_unbind(&context->tx.cq);
	if (context->rx)
		weft_cq_unbind(&context->rx->cq);
	if (context->owner)
		context->owner->users--;
	if (context->shared_tx)
		context->shared_tx->users--;
	context->owner = NULL;
	context->shared_tx = NULL;
	weft_aliases_refresh(context);
}

static bool names_one_side(uint64_t flags)
{
	return !(flags & FI_TRANSMIT) != !(flags & FI_RECV);
}

int weft_context_set_flags(struct weft_context *context, uint64_t flags)
{
	if (!names_one_side(flags))
		return -FI_EINVAL;
	if (flags & FI_TRANSMIT)
		set_tx_flags(context, flags);
	else if (flags & FI_TRIGGER)
		return -FI_EBADFLAGS;
	else
		context->rx_flags = flags & WEFT_RX_OP_FLAGS;
	return 0;
}

static int get_flags(const struct weft_context *context, uint64_t *flags)
{
	if (!names_one_side(*flags))
		return -FI_EINVAL;
	*flags = *flags & FI_TRANSMIT ? context->tx_op_flags : context->rx_flags;
	return 0;
}

int weft_context_control(struct weft_context *context, int command, void *argument)
{
	struct weft_seat *seat = weft_lock_enter(weft_context_lock(context));
	int error = -FI_ENOSYS;

	if (command == FI_GETOPSFLAG)
		error = get_flags(context, argument);
	else if (command == FI_SETOPSFLAG)
		error = weft_context_set_flags(context, *(uint64_t *)argument);
	else if (command == FI_ALIAS)
		error = weft_alias_open(context, argument);
	weft_lock_leave(weft_context_lock(context), seat);
	return error;
}

ssize_t weft_context_cancel(fid_t fid, void *operation)
{
	struct weft_context *context = weft_context_of(fid);
	struct weft_seat *seat = weft_lock_enter(weft_context_lock(context));

	/* fi_endpoint(3): what was posted without a context cannot be cancelled. */
	if (operation && !(context->matcher && weft_matcher_cancel(context->matcher, operation)))
		weft_trigger_cancel(&context->origin->deferred, operation);
	weft_lock_leave(weft_context_lock(context), seat);
	return 0;
}

static size_t *find_option(struct weft_context *context, int level, int name)
{
	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV || !context->matcher)
		return NULL;
	return &context->matcher->least_multi_receive;
}

int weft_context_getopt(fid_t fid, int level, int name, void *value, size_t *size)
{
	size_t *option = find_option(weft_context_of(fid), level, name);
	size_t room;

	if (!option)
		return -FI_ENOPROTOOPT;
	room = *size;
	*size = sizeof(*option);
	if (room < sizeof(*option))
		return -FI_ETOOSMALL;
	memcpy(value, option, sizeof(*option));
	return 0;
}

int weft_context_setopt(fid_t fid, int level, int name, const void *value, size_t size)
{
	struct weft_context *context = weft_context_of(fid);
	size_t *option = find_option(context, level, name);
	struct weft_seat *seat;

	if (!option)
		return -FI_ENOPROTOOPT;
	if (size != sizeof(*option))
		return -FI_EINVAL;
	seat = weft_lock_enter(weft_context_lock(context));
	memcpy(option, value, sizeof(*option));
	weft_lock_leave(weft_context_lock(context), seat);
	return 0;
}

/* Only memory limits the receives that can be posted. */
ssize_t weft_context_rx_size_left(weft_unused struct fid_ep *ep)
{
	return WEFT_QUEUE_SIZE;
}

ssize_t weft_context_tx_size_left(struct fid_ep *ep)
{
	struct weft_context *context = weft_context_of(&ep->fid);
	struct weft_seat *seat = weft_lock_enter(weft_context_lock(context));
	size_t used = weft_min(context->tx.under_way, WEFT_QUEUE_SIZE);

	weft_lock_leave(weft_context_lock(context), seat);
	return (ssize_t)(WEFT_QUEUE_SIZE - used);
}
