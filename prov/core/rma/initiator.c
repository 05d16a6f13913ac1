/*
 * An operation moves as much as it can through imports. Whatever is left goes as a request, and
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

static bool must_notify(const struct weft_operation *operation, const struct weft_import *import)
{
	return import->grant.notify || (operation->flags & FI_REMOTE_CQ_DATA);
}

static bool allows(const struct weft_import *import, const struct weft_operation *operation)
{
	const struct weft_span *span = operation->rma.spans;

	return weft_import_allows(import, span->address, span->length,
				  weft_request_access(&operation->rma.request));
}

/* Puts an operation that has been copying back at the front of the backlog. */
static void continue_in_packets(struct weft_operation *operation)
{
	struct weft_connection *connection = operation->connection;
	struct weft_list *before = connection->backlog.queue.next;

	/* The packets of one request stay together. */
	if (!weft_list_empty(&connection->backlog.queue) &&
	    weft_container_of(before, struct weft_operation, entry)->marks.announced)
		before = before->next;
	operation->marks.in_packets = true;
	weft_list_unlink(&operation->entry);
	weft_list_append(before, &operation->entry);
	weft_operation_set_unordered(operation, false);
	weft_connection_mark_busy(connection);
	weft_domain_nudge(connection->endpoint->domain);
}

static bool move_directly(struct weft_operation *operation, const struct weft_import *import)
{
	while (operation->rma.moved < operation->rma.length) {
		struct iovec run = weft_buffer_run(local_buffer(operation), operation->rma.moved);
		uint64_t address = operation->rma.spans->address + operation->rma.moved;
		size_t step = weft_min(run.iov_len, WEFT_DIRECT_STEP);

		if (!(operation->flags & FI_READ ? weft_direct_read(operation->tx->domain, import,
								    address, run.iov_base, step)
						 : weft_direct_write(operation->tx->domain, import,
								     address, run.iov_base, step)))
			return false;
		operation->rma.moved += step;
		operation->connection->endpoint->stats.mapped_bytes += step;
	}
	return true;
}

static bool start_copy(struct weft_operation *operation, struct weft_import *import)
{
	struct iovec run = weft_buffer_run(local_buffer(operation), operation->rma.moved);
	uint64_t address = operation->rma.spans->address + operation->rma.moved;
	struct weft_link *link = operation->connection->link;
	struct weft_copy *copy = &operation->rma.copy;

	if (!weft_extent_holds(&import->grant.extent, address, 1))
		return false;
	copy->local = run.iov_base;
	copy->offset = address - import->grant.extent.start;
	copy->length = weft_min(run.iov_len, import->grant.extent.length - copy->offset);
	copy->remote = import->grant.descriptor;
	copy->to_peer = !(operation->flags & FI_READ);
	if (link->transport->copy(link, copy))
		return false;
	operation->rma.import = import;
	import->copies++;
	weft_domain_nudge(operation->tx->domain);
	return true;
}

/* Takes an operation on the `copying` list one step on, or leaves it to wait for a grant. */
static void advance(struct weft_operation *operation, struct weft_import *import)
{
	if (import && !import->grant.name.id)
		return;
	if (!import || !allows(import, operation) || !start_copy(operation, import))
		continue_in_packets(operation);
}

static void copy_done(struct weft_copy *copy, bool copied)
{
	struct weft_operation *operation = weft_container_of(copy, struct weft_operation, rma.copy);
	const struct weft_span *span = operation->rma.spans;
	struct weft_connection *connection = operation->connection;
	bool notify = must_notify(operation, operation->rma.import);

	weft_count(&operation->tx->domain->urgent_work);
	weft_import_end_copy(connection, operation->rma.import);
	operation->rma.import = NULL;
	if (copied) {
		operation->rma.moved += copy->length;
		connection->endpoint->stats.copied_bytes += copy->length;
	}
	if (copied && operation->rma.moved < span->length) {
		advance(operation, weft_import_need(connection, span->key,
						    span->address + operation->rma.moved));
	} else if (copied && !notify) {
		weft_list_unlink(&operation->entry);
		weft_operation_succeed(operation);
	} else {
		continue_in_packets(operation);
	}
}

int weft_rma_on_grant(struct weft_connection *connection, weft_unused uint16_t kind,
		      const void *packet, size_t length)
{
	int error = weft_import_on_grant(connection, packet, length);
	struct weft_operation *operation;

	if (error)
		return error;
	weft_list_for_each_safe(operation, &connection->requests.copying, entry) {
		const struct weft_span *span = operation->rma.spans;

		if (!operation->rma.import)
			advance(operation, weft_import_find(connection, span->key,
							    span->address + operation->rma.moved));
	}
	return 0;
}

static bool apply_directly(struct weft_operation *operation, const struct weft_import *import)
{
	const struct weft_request *request = &operation->rma.request;
	const struct weft_buffer *body = &operation->body;
	size_t length = operation->rma.length;
	bool fetches = operation->flags & FI_READ;

	if (fetches && operation->rma.result.count != 1)
		return false;
	if (!weft_direct_atomic(operation->tx->domain, import, operation->rma.spans->address,
				request->datatype, request->op, body->parts[0].iov_base,
				body->length > length ? weft_buffer_run(body, length).iov_base
						      : NULL,
				fetches ? operation->rma.result.parts[0].iov_base : NULL, length))
		return false;
	operation->connection->endpoint->stats.mapped_bytes += length;
	return true;
}

/* Returns whether that completed the operation. */
static bool finish_directly(struct weft_operation *operation, struct weft_import *import)
{
	bool atomic = operation->flags & FI_ATOMIC;

	if (must_notify(operation, import)) {
		/* A packet goes in any case, and a small body may as well be in it. */
		if (!atomic && operation->rma.length > WEFT_INJECT_LIMIT)
			move_directly(operation, import);
		return false;
	}
	if (atomic ? !apply_directly(operation, import) : !move_directly(operation, import))
		return false;
	weft_operation_succeed(operation);
	return true;
}

static bool prefers_packets(const struct weft_connection *connection, size_t length)
{
	const struct weft_transport *transport = connection->link->transport;
	bool busy = !weft_list_empty(&connection->requests.awaiting) ||
		    !weft_list_empty(&connection->requests.copying);

	return transport->prefers_packets &&
	       transport->prefers_packets(connection->link, length, busy);
}

static bool is_worth_a_copy(const struct weft_operation *operation,
			    const struct weft_import *import)
{
	struct weft_connection *connection = operation->connection;
	size_t threshold = connection->link->copy_threshold;

	if (!import || (operation->flags & FI_ATOMIC))
		return false;
	/* A small operation neither waits for a grant nor pays for a second step. */
	if ((connection->endpoint->orders & WEFT_ORDERS_AFTER_RMA) || !import->grant.name.id ||
	    must_notify(operation, import))
		threshold = weft_max(threshold, WEFT_ORDERED_COPY_THRESHOLD);
	return operation->rma.length >= threshold &&
	       !prefers_packets(connection, operation->rma.length);
}

static struct weft_import *use_import(struct weft_operation *operation)
{
	const struct weft_span *span = operation->rma.spans;
	struct weft_connection *connection = operation->connection;
	struct weft_import *import;

	if (operation->rma.request.span_count != 1 || !span->length || connection->is_self ||
	    ((operation->flags & FI_ATOMIC) && !connection->link->transport->map))
		return NULL;
	import = weft_import_need(connection, span->key, span->address);
	if (import)
		weft_import_use(import, span->length);
	if (import && weft_import_is_settled(import) && connection->link->inlined)
		*weft_import_recent(connection, span->key) = import;
	return import;
}

static bool start_copying(struct weft_operation *operation, struct weft_import *import)
{
	if ((operation->flags & FI_INJECT) && !weft_operation_keep_body(operation))
		return false;
	operation->rma.import = NULL;
	operation->rma.copy.done = copy_done;
	weft_list_append(&operation->connection->requests.copying, &operation->entry);
	weft_operation_set_unordered(operation, true);
	advance(operation, import);
	return true;
}

bool weft_rma_start(struct weft_operation *operation)
{
	struct weft_connection *connection = operation->connection;
	struct weft_import *import = operation->marks.in_packets ? NULL : use_import(operation);
	bool mapped = import && weft_import_is_direct(import) && allows(import, operation);

	if (mapped || is_worth_a_copy(operation, import)) {
		if (!weft_order_would_overtake(connection, operation->flags)) {
			if (mapped ? finish_directly(operation, import)
				   : start_copying(operation, import))
				return true;
		} else if (operation->rma.length >= WEFT_ORDERED_COPY_THRESHOLD &&
			   !weft_list_empty(&connection->requests.awaiting)) {
			return false;
		}
	}
	operation->marks.in_packets = true;
	return weft_request_send(operation);
}

void weft_rma_abandon(struct weft_connection *connection, struct weft_list *failed)
{
	weft_list_splice(failed, &connection->requests.awaiting);
	weft_list_splice(failed, &connection->requests.copying);
}
