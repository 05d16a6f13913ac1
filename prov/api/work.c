/* Queues, cancels and ends deferred work. */
#include "api/work.h"

#include "api/cntr.h"
#include "api/parent.h"
#include "base/log.h"
#include "core/runtime/progress.h"

#include <stdlib.h>

/* What the requests for the different transfers have in common. */
struct transfer {
	struct fid_ep *ep;
	uint64_t flags;
	uint64_t event;
};

void weft_work_destroy(struct weft_work *work)
{
	weft_trigger_drop(&work->context.deferred);
	weft_list_unlink(&work->context.copy_entry);
	weft_trigger_withdraw(&work->end);
	weft_list_unlink(&work->entry);
	weft_hash_remove(work->index, &work->node);
	weft_cntr_unbind(&work->counter);
	free(work);
}

static void end_counter_operation(struct weft_trigger *trigger)
{
	struct weft_work *work = weft_container_of(trigger, struct weft_work, end);

	work->counter->value = work->value + (work->sets ? 0 : work->counter->value);
	weft_counter_changed(work->counter);
	weft_work_destroy(work);
}

static void end_transfer(struct weft_trigger *trigger)
{
	struct weft_work *work = weft_container_of(trigger, struct weft_work, end);
	struct weft_counter *bound = weft_context_counter(work->context.origin, work->event);

	weft_counter_count(work->counter, work->done.errors);
	if (bound != work->counter)
		weft_counter_count(bound, work->done.errors);
	weft_work_destroy(work);
}

static bool is_counter_operation(const struct fi_deferred_work *request)
{
	return request->op_type == FI_OP_CNTR_SET || request->op_type == FI_OP_CNTR_ADD;
}

#define TRANSFER(member, event)                                                                    \
	((struct transfer){ request->op.member->ep, request->op.member->flags, event })

static struct transfer describe(const struct fi_deferred_work *request)
{
	switch (request->op_type) {
	case FI_OP_RECV:
	case FI_OP_SEND:
		return TRANSFER(msg, request->op_type == FI_OP_SEND ? FI_SEND : FI_RECV);
	case FI_OP_TRECV:
	case FI_OP_TSEND:
		return TRANSFER(tagged, request->op_type == FI_OP_TSEND ? FI_SEND : FI_RECV);
	case FI_OP_READ:
	case FI_OP_WRITE:
		return TRANSFER(rma, request->op_type == FI_OP_READ ? FI_READ : FI_WRITE);
	case FI_OP_ATOMIC:
		return TRANSFER(atomic, FI_WRITE);
	case FI_OP_FETCH_ATOMIC:
		return TRANSFER(fetch_atomic, FI_READ);
	case FI_OP_COMPARE_ATOMIC:
		return TRANSFER(compare_atomic, FI_READ);
	default:
		return (struct transfer){ 0 };
	}
}

static ssize_t post(struct fid_ep *ep, const struct fi_deferred_work *request, uint64_t flags)
{
	const struct fi_op_compare_atomic *compare = request->op.compare_atomic;
	const struct fi_op_fetch_atomic *fetch = request->op.fetch_atomic;

	switch (request->op_type) {
	case FI_OP_RECV:
		return fi_recvmsg(ep, &request->op.msg->msg, flags);
	case FI_OP_SEND:
		return fi_sendmsg(ep, &request->op.msg->msg, flags);
	case FI_OP_TRECV:
		return fi_trecvmsg(ep, &request->op.tagged->msg, flags);
	case FI_OP_TSEND:
		return fi_tsendmsg(ep, &request->op.tagged->msg, flags);
	case FI_OP_READ:
		return fi_readmsg(ep, &request->op.rma->msg, flags);
	case FI_OP_WRITE:
		return fi_writemsg(ep, &request->op.rma->msg, flags);
	case FI_OP_ATOMIC:
		return fi_atomicmsg(ep, &request->op.atomic->msg, flags);
	case FI_OP_FETCH_ATOMIC:
		return fi_fetch_atomicmsg(ep, &fetch->msg, fetch->fetch.msg_iov, NULL,
					  fetch->fetch.iov_count, flags);
	default:
		return fi_compare_atomicmsg(ep, &compare->msg, compare->compare.msg_iov, NULL,
					    compare->compare.iov_count, compare->fetch.msg_iov,
					    NULL, compare->fetch.iov_count, flags);
	}
}

static int prepare_counter_operation(struct weft_work *work, struct weft_domain *domain)
{
	const struct fi_deferred_work *request = work->request;
	int error = request->completion_cntr
			    ? -FI_EINVAL
			    : weft_cntr_bind(&work->counter, request->op.cntr->cntr, domain);

	if (error)
		return error;
	work->sets = request->op_type == FI_OP_CNTR_SET;
	work->value = request->op.cntr->value;
	work->end.fire = end_counter_operation;
	weft_counter_add_trigger(work->start.counter, &work->end, work->start.threshold);
	return 0;
}

static int prepare_transfer(struct weft_work *work, struct weft_domain *domain)
{
	struct transfer transfer = describe(work->request);
	struct fid_cntr *completion = work->request->completion_cntr;
	struct weft_tx *tx = &work->context.tx;
	struct weft_context *context;

	if (!transfer.event || (transfer.flags & FI_MULTI_RECV))
		return -FI_ENOSYS;
	if (!transfer.ep || weft_context_of(&transfer.ep->fid)->tx.domain != domain ||
	    (completion && weft_cntr_bind(&work->counter, completion, domain)))
		return -FI_EINVAL;
	context = weft_context_of(&transfer.ep->fid)->origin;
	/* A receive on a shared context outlives the endpoint through which it was posted. */
	if (transfer.event == FI_RECV && context->fid.fid.fclass == FI_CLASS_EP && context->owner)
		context = context->owner;
	weft_context_copy(&work->context, context);
	work->context.work = work;
	work->context.forced_tx_flags = 0;
	tx->send_counter = tx->read_counter = tx->write_counter = &work->done;
	work->event = transfer.flags & FI_COMPLETION ? transfer.event : 0;
	work->end.fire = end_transfer;
	weft_counter_init(&work->done, domain);
	weft_counter_add_trigger(&work->done, &work->end, 1);
	return 0;
}

static int prepare(struct weft_work *work, struct weft_domain_fid *domain)
{
	const struct fi_deferred_work *request = work->request;

	weft_list_append(&domain->work, &work->entry);
	work->index = &domain->work_index;
	weft_hash_insert(work->index, &work->node, weft_hash_pointer(request));
	weft_list_init(&work->context.deferred);
	weft_list_init(&work->context.copy_entry);
	work->start =
		(struct weft_deferral){ &work->context.deferred,
					weft_cntr_core(request->triggering_cntr, &domain->core),
					request->threshold };
	if (!work->start.counter)
		return -FI_EINVAL;
	return is_counter_operation(request) ? prepare_counter_operation(work, &domain->core)
					     : prepare_transfer(work, &domain->core);
}

static int queue(struct weft_domain_fid *domain, const struct fi_deferred_work *request)
{
	struct weft_work *work = calloc(1, sizeof(*work));
	struct weft_lock *lock = &domain->core.lock;
	struct weft_bias *bias;
	int error;

	if (!work)
		return -FI_ENOMEM;
	work->request = request;
	bias = weft_lock_enter(lock);
	error = prepare(work, domain);
	if (!error && !is_counter_operation(request)) {
		weft_lock_leave(lock, bias);
		error = (int)post(&work->context.fid, request,
				  describe(request).flags | FI_TRIGGER);
		bias = weft_lock_enter(lock);
	}
	if (error) {
		weft_warn("cannot queue work of type %d: %s", request->op_type,
			  fi_strerror(-error));
		weft_work_destroy(work);
	}
	weft_progress(&domain->core);
	weft_lock_leave(lock, bias);
	return error;
}

static bool is_waiting(const struct weft_work *work)
{
	return !work->context.origin || !weft_list_empty(&work->context.deferred);
}

static int cancel(struct weft_domain_fid *domain, const struct fi_deferred_work *request)
{
	struct weft_work *work;

	weft_hash_for_each(work, &domain->work_index, weft_hash_pointer(request), node) {
		if (is_waiting(work)) {
			weft_work_destroy(work);
			return 0;
		}
	}
	return -FI_ENOENT;
}

/* Cancels all that waits for `counter`, or if that is NULL everything. */
static int flush(struct weft_domain_fid *domain, const struct fid_cntr *counter)
{
	struct weft_work *work;

	weft_list_for_each_safe(work, &domain->work, entry)
		if (is_waiting(work) &&
		    (!counter || work->start.counter == weft_cntr_core(counter, &domain->core)))
			weft_work_destroy(work);
	return 0;
}

int weft_work_control(struct fid *fid, int command, const struct fi_deferred_work *request)
{
	struct weft_domain_fid *domain = weft_domain_fid_of(fid);
	struct weft_bias *bias;
	int error;

	if (!request && command != FI_FLUSH_WORK)
		return -FI_EINVAL;
	if (command == FI_QUEUE_WORK)
		return domain->core.inherited ? WEFT_INHERITED : queue(domain, request);
	if (!weft_domain_enter(&domain->core, &bias))
		return WEFT_INHERITED;
	error = command == FI_FLUSH_WORK ? flush(domain, request ? request->triggering_cntr : NULL)
					 : cancel(domain, request);
	weft_lock_leave(&domain->core.lock, bias);
	return error;
}
