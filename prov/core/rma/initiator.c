/*
 * An operation moves as much as it can through windows. Whatever is left goes as a request, and
 * so does every error, so that only the target ever has to name one.
 */
#include "core/rma/initiator.h"

#include "core/memory/region.h"
#include "core/rma/direct.h"
#include "core/rma/request.h"

static const struct weft_buffer *local_buffer(const struct weft_operation *operation)
{
	return operation->flags & FI_READ ? &operation->rma.result : &operation->body;
}

static bool must_notify(const struct weft_operation *operation, const struct weft_window *window)
{
	return window->grant.notify || (operation->flags & FI_REMOTE_CQ_DATA);
}

static bool allows(const struct weft_window *window, const struct weft_operation *operation)
{
	const struct weft_span *span = operation->rma.spans;

	return weft_window_allows(window, span->address, span->length,
				  weft_request_access(&operation->rma.request));
}

/* Puts an operation that has been copying back at the front of the backlog. */
static void continue_in_packets(struct weft_operation *operation)
{
	struct weft_peer *peer = operation->peer;
	struct weft_list *before = peer->backlog.queue.next;

	/* The packets of one request stay together. */
	if (!weft_list_empty(&peer->backlog.queue) &&
	    weft_container_of(before, struct weft_operation, entry)->marks.announced)
		before = before->next;
	operation->marks.in_packets = true;
	weft_list_unlink(&operation->entry);
	weft_list_append(before, &operation->entry);
	weft_operation_set_loose(operation, false);
	weft_peer_mark_busy(peer);
	weft_domain_nudge(peer->endpoint->domain);
}

static bool move_directly(struct weft_operation *operation, const struct weft_window *window)
{
	while (operation->rma.moved < operation->rma.length) {
		struct iovec run = weft_buffer_run(local_buffer(operation), operation->rma.moved);
		uint64_t address = operation->rma.spans->address + operation->rma.moved;
		size_t step = weft_min(run.iov_len, WEFT_DIRECT_STEP);

		if (!(operation->flags & FI_READ ? weft_direct_read(operation->tx->domain, window,
								    address, run.iov_base, step)
						 : weft_direct_write(operation->tx->domain, window,
								     address, run.iov_base, step)))
			return false;
		operation->rma.moved += step;
		operation->peer->endpoint->stats.mapped_bytes += step;
	}
	return true;
}

static bool start_copy(struct weft_operation *operation, struct weft_window *window)
{
	struct iovec run = weft_buffer_run(local_buffer(operation), operation->rma.moved);
	uint64_t address = operation->rma.spans->address + operation->rma.moved;
	struct weft_link *link = operation->peer->link;
	struct weft_copy *copy = &operation->rma.copy;

	if (!weft_extent_holds(&window->grant.window, address, 1))
		return false;
	copy->local = run.iov_base;
	copy->offset = address - window->grant.window.start;
	copy->length = weft_min(run.iov_len, window->grant.window.length - copy->offset);
	copy->remote = window->grant.descriptor;
	copy->alone = operation->tx->domain->crowded;
	copy->to_peer = !(operation->flags & FI_READ);
	if (link->transport->copy(link, copy))
		return false;
	operation->rma.window = window;
	window->copies++;
	weft_domain_nudge(operation->tx->domain);
	return true;
}

/* Takes an operation on the `copying` list one step on, or leaves it to wait for a grant. */
static void advance(struct weft_operation *operation, struct weft_window *window)
{
	if (window && !window->grant.name.id)
		return;
	if (!window || !allows(window, operation) || !start_copy(operation, window))
		continue_in_packets(operation);
}

static void copy_done(struct weft_copy *copy, bool copied)
{
	struct weft_operation *operation = weft_container_of(copy, struct weft_operation, rma.copy);
	const struct weft_span *span = operation->rma.spans;
	struct weft_peer *peer = operation->peer;
	bool notify = must_notify(operation, operation->rma.window);

	weft_count(&operation->tx->domain->urgent_work);
	weft_window_end_copy(peer, operation->rma.window);
	operation->rma.window = NULL;
	if (copied) {
		operation->rma.moved += copy->length;
		peer->endpoint->stats.copied_bytes += copy->length;
	}
	if (copied && operation->rma.moved < span->length) {
		advance(operation,
			weft_window_need(peer, span->key, span->address + operation->rma.moved));
	} else if (copied && !notify) {
		weft_list_unlink(&operation->entry);
		weft_operation_succeed(operation);
	} else {
		continue_in_packets(operation);
	}
}

int weft_rma_on_grant(struct weft_peer *peer, weft_unused uint16_t kind, const void *packet,
		      size_t length)
{
	int error = weft_window_on_grant(peer, packet, length);
	struct weft_operation *operation;

	if (error)
		return error;
	weft_list_for_each_safe(operation, &peer->requests.copying, entry) {
		const struct weft_span *span = operation->rma.spans;

		if (!operation->rma.window)
			advance(operation, weft_window_find(peer, span->key,
							    span->address + operation->rma.moved));
	}
	return 0;
}

static bool apply_directly(struct weft_operation *operation, const struct weft_window *window)
{
	const struct weft_request *request = &operation->rma.request;
	const struct weft_buffer *body = &operation->body;
	size_t length = operation->rma.length;
	bool fetches = operation->flags & FI_READ;

	if (fetches && operation->rma.result.count != 1)
		return false;
	if (!weft_direct_atomic(operation->tx->domain, window, operation->rma.spans->address,
				request->datatype, request->op, body->parts[0].iov_base,
				body->length > length ? weft_buffer_run(body, length).iov_base
						      : NULL,
				fetches ? operation->rma.result.parts[0].iov_base : NULL, length))
		return false;
	operation->peer->endpoint->stats.mapped_bytes += length;
	return true;
}

/* Returns whether that completed the operation. */
static bool finish_directly(struct weft_operation *operation, struct weft_window *window)
{
	bool atomic = operation->flags & FI_ATOMIC;

	if (must_notify(operation, window)) {
		/* A packet goes in any case, and a small body may as well be in it. */
		if (!atomic && operation->rma.length > WEFT_INJECT_LIMIT)
			move_directly(operation, window);
		return false;
	}
	if (atomic ? !apply_directly(operation, window) : !move_directly(operation, window))
		return false;
	weft_operation_succeed(operation);
	return true;
}

static bool prefers_packets(const struct weft_peer *peer, size_t length)
{
	const struct weft_transport *transport = peer->link->transport;
	bool busy = !weft_list_empty(&peer->requests.awaiting) ||
		    !weft_list_empty(&peer->requests.copying);

	return transport->prefers_packets && transport->prefers_packets(peer->link, length, busy);
}

static bool is_worth_a_copy(const struct weft_operation *operation,
			    const struct weft_window *window)
{
	struct weft_peer *peer = operation->peer;
	size_t threshold = peer->link->copy_threshold;

	if (!window || (operation->flags & FI_ATOMIC))
		return false;
	/* A small operation neither waits for a grant nor pays for a second step. */
	if ((peer->endpoint->orders & WEFT_ORDERS_AFTER_RMA) || !window->grant.name.id ||
	    must_notify(operation, window))
		threshold = weft_max(threshold, WEFT_ORDERED_COPY_THRESHOLD);
	return operation->rma.length >= threshold && !prefers_packets(peer, operation->rma.length);
}

static struct weft_window *use_window(struct weft_operation *operation)
{
	const struct weft_span *span = operation->rma.spans;
	struct weft_peer *peer = operation->peer;
	struct weft_window *window;

	if (operation->rma.request.span_count != 1 || !span->length || peer->is_self ||
	    ((operation->flags & FI_ATOMIC) && !peer->link->transport->map))
		return NULL;
	window = weft_window_need(peer, span->key, span->address);
	if (window)
		weft_window_use(window, span->length);
	if (window && weft_window_is_settled(window) && peer->link->inlined)
		*weft_window_recent(peer, span->key) = window;
	return window;
}

static bool start_copying(struct weft_operation *operation, struct weft_window *window)
{
	if ((operation->flags & FI_INJECT) && !weft_operation_keep_body(operation))
		return false;
	operation->rma.window = NULL;
	operation->rma.copy.done = copy_done;
	weft_list_append(&operation->peer->requests.copying, &operation->entry);
	weft_operation_set_loose(operation, true);
	advance(operation, window);
	return true;
}

bool weft_rma_start(struct weft_operation *operation)
{
	struct weft_peer *peer = operation->peer;
	struct weft_window *window = operation->marks.in_packets ? NULL : use_window(operation);
	bool mapped = window && weft_window_is_direct(window) && allows(window, operation);

	if (mapped || is_worth_a_copy(operation, window)) {
		if (!weft_order_would_overtake(peer, operation->flags)) {
			if (mapped ? finish_directly(operation, window)
				   : start_copying(operation, window))
				return true;
		} else if (operation->rma.length >= WEFT_ORDERED_COPY_THRESHOLD &&
			   !weft_list_empty(&peer->requests.awaiting)) {
			return false;
		}
	}
	operation->marks.in_packets = true;
	return weft_request_send(operation);
}

void weft_rma_abandon(struct weft_peer *peer, struct weft_list *doomed)
{
	weft_list_splice(doomed, &peer->requests.awaiting);
	weft_list_splice(doomed, &peer->requests.copying);
}
