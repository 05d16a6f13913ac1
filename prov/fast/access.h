/* RMA and atomics that start on the spot: on a mapping, or as one packet in the peer's ring. */
#ifndef WEFT_FAST_ACCESS_H
#define WEFT_FAST_ACCESS_H

#include "core/memory/region.h"
#include "core/rma/direct.h"
#include "core/rma/request.h"
#include "fast/fast.h"

#define WEFT_ACCESS_SLOW_FLAGS (FI_FENCE | FI_TRIGGER | FI_COMMIT_COMPLETE)

/* An operation whose every buffer is in one piece. Callers inline it, and constants fold. */
struct weft_access_call {
	struct weft_request request;
	struct weft_span span;
	const void *operand; /* the data of a write */
	const void *compare; /* NULL unless the operation compares */
	void *result;
	void *context;
	uint64_t flags;
	fi_addr_t address;
	bool leaf; /* declines unless the completion takes no call */
};

weft_inline bool weft_access_directly(struct weft_tx *tx, const struct weft_import *import,
				      const struct weft_access_call *call)
{
	const struct weft_request *request = &call->request;
	size_t length = call->span.length;
	bool done;

	if (weft_unlikely(
		    length > (call->flags & FI_INJECT ? WEFT_INJECT_LIMIT : WEFT_DIRECT_STEP) ||
		    !weft_extent_holds(&import->grant.region, call->span.address, length)))
		return false;
	if (request->action == WEFT_ACTION_WRITE)
		done = weft_direct_write(tx->domain, import, call->span.address, call->operand,
					 length);
	else if (request->action == WEFT_ACTION_READ)
		done = weft_direct_read(tx->domain, import, call->span.address, call->result,
					length);
	else
		done = weft_direct_atomic(tx->domain, import, call->span.address, request->datatype,
					  request->op, call->operand, call->compare, call->result,
					  length);
	if (weft_unlikely(!done))
		return false;
	tx->endpoint->stats.mapped_bytes += length;
	if (call->leaf)
		weft_tx_succeed_inline(tx, call->flags, call->context);
	else
		weft_tx_succeed(tx, call->flags, call->context);
	return true;
}

weft_inline bool weft_access_by_packet(struct weft_tx *tx, struct weft_connection *connection,
				       const struct weft_access_call *call)
{
	bool atomic = call->request.action >= WEFT_ACTION_ATOMIC;
	bool has_operand = atomic ? call->request.op != FI_ATOMIC_READ : !(call->flags & FI_READ);
	bool has_compare = call->compare;
	size_t length = call->span.length;
	struct weft_ring_link *rings = weft_ring_link_of(connection->inline_link);
	struct weft_operation *operation;
	struct weft_small_request *packet = weft_ring_next_record(&rings->writer);
	size_t size = sizeof(*packet) + (has_operand + has_compare) * length;

	if (weft_unlikely(length - 1 >= WEFT_INJECT_LIMIT ||
			  !weft_ring_has_room(&rings->writer, size) || !weft_tx_has_room(tx)))
		return false;
	if (has_operand)
		weft_copy_bytes(packet->body, call->operand, length);
	if (has_compare)
		weft_copy_bytes(packet->body + length, call->compare, length);
	/* Field by field, so that the compiler does not build the request on the stack first. */
	packet->request = (struct weft_request){ .data = call->request.data,
						 .action = call->request.action,
						 .span_count = 1,
						 .datatype = call->request.datatype,
						 .op = call->request.op };
	packet->span = (struct weft_span){ call->span.address, length, call->span.key };
	weft_order_note(connection, WEFT_REQUEST);
	weft_ring_publish(&rings->writer, weft_kind_of(WEFT_REQUEST, call->flags, 0), size);

	operation = weft_operation_new(tx, connection, call->flags, call->context);
	weft_operation_admit(operation);
	if (call->flags & FI_READ) {
		operation->rma.received = 0;
		weft_buffer_set(&operation->rma.result, call->result, length);
	}
	weft_request_await(connection, operation, length, call->flags & FI_READ);
	if (weft_unlikely(weft_ring_link_needs_alert(rings, WEFT_PACKET_URGENT)))
		weft_ring_link_alert(rings, WEFT_PACKET_URGENT);
	return true;
}

/* Returns false, having done nothing, if the call needs a full struct weft_operation. */
weft_inline bool weft_access_start(struct weft_tx *tx, const struct weft_access_call *call)
{
	struct weft_connection *connection = weft_fast_route(tx->endpoint, call->address);
	struct weft_import *import;

	if (weft_unlikely(!connection || !connection->inline_link ||
			  (call->flags & WEFT_ACCESS_SLOW_FLAGS) ||
			  !(call->leaf ? weft_tx_succeeds_inline(tx, call->flags)
				       : weft_tx_can_report(tx, call->flags))))
		return false;
	import = *weft_import_recent(connection, call->span.key);
	if (weft_unlikely(!import || import->grant.name.key != call->span.key))
		return false;
	if (!(weft_request_access(&call->request) & ~import->direct_access) &&
	    !(call->flags & FI_REMOTE_CQ_DATA) &&
	    !(weft_unlikely(tx->endpoint->orders) &&
	      weft_order_would_overtake(connection, call->flags)))
		return weft_access_directly(tx, import, call);
	return weft_access_by_packet(tx, connection, call);
}

/* Takes the lock for that. */
weft_inline bool weft_fast_access(struct weft_tx *tx, const struct weft_access_call *call)
{
	struct weft_lock *lock = &tx->domain->lock;
	struct weft_bias *bias = call->leaf ? weft_lock_enter_biased(lock) : NULL;
	bool started;

	if (weft_unlikely(call->leaf ? !bias : !weft_domain_enter(tx->domain, &bias)))
		return false;
	started = weft_access_start(tx, call);
	weft_lock_leave(lock, bias);
	return started;
}

#endif
