/*
 * Every span is checked before the first byte moves. A transfer of several packets checks again
 * for each, since its region may be closed in between.
 */
#include "core/rma/target.h"

#include "core/connection/flow.h"
#include "core/memory/atomic_ops.h"
#include "core/memory/region.h"

#include <stdlib.h>

struct weft_incoming {
	struct weft_outbox_item item; /* of a read whose result is long */
	struct weft_request request;
	uint16_t kind;
	enum weft_refusal refusal;
	size_t length;   /* of the spans */
	size_t position; /* in the body, or in a read's result */
	size_t body_length;
	struct weft_span spans[WEFT_IOV_LIMIT];
	/* Found by the last check, and good until the lock is released. */
	struct weft_region *regions[WEFT_IOV_LIMIT];
	/* The body of an atomic of several packets follows. */
};

weft_inline bool is_atomic(const struct weft_incoming *incoming)
{
	return incoming->request.action >= WEFT_ACTION_ATOMIC;
}

weft_inline void check(struct weft_connection *connection, struct weft_incoming *incoming)
{
	unsigned access = weft_request_access(&incoming->request);

	for (size_t i = 0; i < incoming->request.span_count && !incoming->refusal; i++)
		incoming->refusal =
			weft_region_check(connection->endpoint->domain, &incoming->spans[i], access,
					  &incoming->regions[i]);
}

/* Copies between `flat` and the spans, from `position` on. `link` is set if it fills a packet. */
weft_inline void transfer(struct weft_incoming *incoming, void *flat, size_t length,
			  struct weft_link *link)
{
	size_t offset = incoming->position;

	incoming->position += length;
	for (size_t i = 0; i < incoming->request.span_count && length && !incoming->refusal; i++) {
		const struct weft_span *span = &incoming->spans[i];
		size_t step;
		char *memory;

		if (offset >= span->length) {
			offset -= span->length;
			continue;
		}
		step = weft_min(span->length - offset, length);
		memory = weft_region_pointer(incoming->regions[i], span->address + offset);
		if (link)
			weft_link_fill(link, flat, memory, step);
		else if (incoming->request.action == WEFT_ACTION_READ)
			weft_copy_bytes(flat, memory, step);
		else
			weft_copy_bytes(memory, flat, step);
		flat = (char *)flat + step;
		length -= step;
		offset = 0;
	}
}

static void report_data(struct weft_connection *connection, uint16_t kind, uint64_t flags,
			size_t length, uint64_t data)
{
	struct fi_cq_tagged_entry entry = { .flags = flags | FI_REMOTE_CQ_DATA,
					    .len = length,
					    .data = data };
	struct weft_rx *rx = weft_rx_of(connection, kind);

	if (rx->cq)
		weft_cq_write(rx->cq, entry,
			      rx->source_caps ? weft_connection_source(connection)
					      : FI_ADDR_NOTAVAIL);
	weft_flow_after_event(connection, rx);
}

/* The events that the target's application sees of a request that succeeded. */
weft_inline void report(struct weft_connection *connection, const struct weft_incoming *incoming)
{
	struct weft_rx *rx = weft_rx_of(connection, incoming->kind);
	unsigned action = incoming->request.action;
	bool writes = weft_request_access(&incoming->request) & WEFT_ACCESS_WRITE;
	struct weft_counter *counted = NULL;

	if (incoming->kind & WEFT_KIND_HAS_DATA)
		report_data(connection, incoming->kind,
			    (is_atomic(incoming) ? FI_ATOMIC : FI_RMA) |
				    (writes ? FI_REMOTE_WRITE : FI_REMOTE_READ),
			    incoming->length, incoming->request.data);
	weft_counter_count(action == WEFT_ACTION_READ || action == WEFT_ACTION_FETCH
				   ? rx->remote_read_counter
				   : rx->remote_write_counter,
			   false);
	for (size_t i = 0; writes && i < incoming->request.span_count; i++) {
		if (incoming->regions[i]->counter != counted)
			weft_counter_count(incoming->regions[i]->counter, false);
		counted = incoming->regions[i]->counter;
	}
}

weft_inline void answer(struct weft_connection *connection, const struct weft_incoming *incoming,
			const void *result, size_t length)
{
	if (weft_unlikely(incoming->refusal)) {
		weft_outbox_send_acks(connection);
		weft_outbox_send_word(connection, WEFT_REFUSAL, incoming->refusal,
				      WEFT_PACKET_ORDINARY);
		return;
	}
	if (length) {
		weft_outbox_send_acks(connection);
		weft_outbox_send(connection, WEFT_RESULT, result, length, WEFT_PACKET_ORDINARY);
	} else {
		weft_outbox_owe_ack(connection);
	}
	report(connection, incoming);
}

/* Returns the length of the result. */
weft_inline size_t apply(const struct weft_incoming *incoming, const char *body, char *result)
{
	const struct weft_request *request = &incoming->request;
	bool fetches = request->action == WEFT_ACTION_FETCH;
	size_t done = 0;

	for (size_t i = 0; i < request->span_count && !incoming->refusal; i++) {
		const struct weft_span *span = &incoming->spans[i];

		weft_atomic_functions[request->datatype][request->op](
			weft_region_pointer(incoming->regions[i], span->address), body + done,
			body + incoming->length + done, fetches ? result + done : NULL,
			span->length >> __builtin_ctz(weft_datatype_sizes[request->datatype]));
		done += span->length;
	}
	return fetches ? done : 0;
}

weft_inline void run_atomic(struct weft_connection *connection,
			    const struct weft_incoming *incoming, const char *body, char *result)
{
	answer(connection, incoming, result, apply(incoming, body, result));
}

static weft_noinline void run_any_atomic(struct weft_connection *connection,
					 const struct weft_incoming *incoming, const char *body)
{
	char result[WEFT_ATOMIC_LIMIT];

	run_atomic(connection, incoming, body, result);
}

static bool send_long_result(struct weft_connection *connection, struct weft_outbox_item *item)
{
	struct weft_incoming *read = weft_container_of(item, struct weft_incoming, item);

	check(connection, read);
	while (read->position < read->length) {
		size_t length;
		void *packet = weft_outbox_reserve_piece(
			connection,
			read->refusal ? sizeof(uint64_t) : read->length - read->position, &length);

		if (!packet)
			return false;
		if (read->refusal) {
			memcpy(packet, &(uint64_t){ read->refusal }, length);
			weft_connection_commit(connection, WEFT_REFUSAL, length,
					       WEFT_PACKET_ORDINARY);
			return true;
		}
		transfer(read, packet, length, connection->link);
		weft_connection_commit(connection, WEFT_RESULT, length, WEFT_PACKET_ORDINARY);
	}
	report(connection, read);
	return true;
}

static weft_noinline void run_read(struct weft_connection *connection,
				   struct weft_incoming *incoming)
{
	size_t length = incoming->length - incoming->position;
	char result[WEFT_PACKET_MINIMUM];
	struct weft_incoming *read;

	if (length <= sizeof(result) || incoming->refusal) {
		transfer(incoming, result, length, NULL);
		answer(connection, incoming, result, length);
		return;
	}
	read = malloc(sizeof(*read));
	if (!read) {
		incoming->refusal = WEFT_REFUSED_MEMORY;
		answer(connection, incoming, NULL, 0);
		return;
	}
	*read = *incoming;
	read->item = (struct weft_outbox_item){ .send = send_long_result, .allocated = true };
	weft_outbox_send_acks(connection);
	weft_outbox_add(connection, &read->item);
}

weft_inline bool decode_atomic(struct weft_incoming *incoming)
{
	const struct weft_request *request = &incoming->request;

	if (!weft_atomic_lookup(request->datatype, request->op) || request->has_moved ||
	    incoming->length > WEFT_ATOMIC_LIMIT ||
	    (request->action == WEFT_ACTION_ATOMIC &&
	     (request->op == FI_ATOMIC_READ || request->op >= FI_CSWAP)))
		return false;
	/* Every datatype's size is a power of two. */
	for (size_t i = 0; i < request->span_count; i++)
		if (incoming->spans[i].length & (weft_datatype_sizes[request->datatype] - 1U))
			return false;
	if (request->op != FI_ATOMIC_READ)
		incoming->body_length = incoming->length * (request->op >= FI_CSWAP ? 2 : 1);
	return true;
}

/* Returns the size of the packet's header, or 0 if it is malformed. */
weft_inline size_t decode(struct weft_incoming *incoming, const char *packet, size_t length)
{
	struct weft_request *request = &incoming->request;
	size_t header = sizeof(*request);
	uint64_t moved = 0;

	if (length < header)
		return 0;
	memcpy(request, packet, header);
	if (request->span_count > WEFT_IOV_LIMIT || request->action > WEFT_ACTION_FETCH ||
	    length < header + request->span_count * sizeof(struct weft_span) +
			     (request->has_moved ? sizeof(moved) : 0))
		return 0;
	incoming->length = 0;
	for (size_t i = 0; i < request->span_count; i++, header += sizeof(struct weft_span)) {
		memcpy(&incoming->spans[i], packet + header, sizeof(struct weft_span));
		if (incoming->spans[i].length > WEFT_MESSAGE_LIMIT)
			return 0;
		incoming->length += incoming->spans[i].length;
	}
	if (request->has_moved) {
		memcpy(&moved, packet + header, sizeof(moved));
		header += sizeof(moved);
	}
	incoming->position = moved;
	incoming->refusal = WEFT_ACCEPTED;
	incoming->body_length = request->action == WEFT_ACTION_WRITE ? incoming->length : 0;
	if (moved > incoming->length || (is_atomic(incoming) && !decode_atomic(incoming)))
		return 0;
	return header;
}

struct iovec weft_target_next_run(struct weft_connection *connection)
{
	struct weft_incoming *incoming = connection->requests.incoming;
	size_t offset;

	if (!incoming || is_atomic(incoming))
		return (struct iovec){ 0 };
	check(connection, incoming);
	offset = incoming->position;
	for (size_t i = 0; i < incoming->request.span_count && !incoming->refusal; i++) {
		const struct weft_span *span = &incoming->spans[i];

		if (offset < span->length)
			return (struct iovec){ weft_region_pointer(incoming->regions[i],
								   span->address + offset),
					       span->length - offset };
		offset -= span->length;
	}
	return (struct iovec){ 0 };
}

int weft_target_on_more(struct weft_connection *connection, weft_unused uint16_t kind,
			const void *packet, size_t length)
{
	struct weft_incoming *incoming = connection->requests.incoming;

	if (!incoming || length > incoming->body_length - incoming->position)
		return WEFT_MALFORMED;
	check(connection, incoming);
	if (is_atomic(incoming)) {
		memcpy((char *)(incoming + 1) + incoming->position, packet, length);
		incoming->position += length;
	} else if (weft_target_next_run(connection).iov_base == packet) {
		incoming->position += length;
	} else {
		transfer(incoming, (void *)packet, length, NULL);
	}
	if (incoming->position < incoming->body_length)
		return 0;
	if (is_atomic(incoming))
		run_any_atomic(connection, incoming, (char *)(incoming + 1));
	else
		answer(connection, incoming, NULL, 0);
	weft_target_drop(connection);
	return 0;
}

static weft_noinline int serve_any(struct weft_connection *connection, uint16_t kind,
				   const void *packet, size_t length)
{
	struct weft_incoming incoming;
	size_t header = decode(&incoming, packet, length);
	const char *body = (const char *)packet + header;

	if (!header || connection->requests.incoming)
		return WEFT_MALFORMED;
	incoming.kind = kind;
	length -= header;
	if (incoming.request.action != WEFT_ACTION_READ &&
	    incoming.position + length != incoming.body_length) {
		connection->requests.incoming = malloc(
			sizeof(incoming) + (is_atomic(&incoming) ? incoming.body_length : 0));
		if (!connection->requests.incoming)
			return -FI_ENOMEM;
		*connection->requests.incoming = incoming;
		return weft_target_on_more(connection, kind, body, length);
	}

	check(connection, &incoming);
	if (incoming.request.action == WEFT_ACTION_WRITE) {
		transfer(&incoming, (void *)body, length, NULL);
		answer(connection, &incoming, NULL, 0);
	} else if (is_atomic(&incoming)) {
		run_any_atomic(connection, &incoming, body);
	} else {
		run_read(connection, &incoming);
	}
	return 0;
}

/*
 * The same steps for a small request of one span and a known action, which lets the compiler drop
 * their loops. Returns false, having done nothing, for any other.
 */
weft_inline bool serve_small(struct weft_connection *connection, uint16_t kind,
			     const struct weft_small_request *packet, size_t length,
			     enum weft_action action)
{
	struct weft_incoming incoming;
	char result[WEFT_INJECT_LIMIT];

	incoming.request = packet->request;
	incoming.spans[0] = packet->span;
	if (weft_unlikely(incoming.request.span_count != 1 || incoming.request.has_moved ||
			  incoming.spans[0].length > sizeof(result)))
		return false;
	incoming.request.span_count = 1;
	incoming.request.action = action;
	incoming.kind = kind;
	incoming.refusal = WEFT_ACCEPTED;
	incoming.position = 0;
	incoming.length = incoming.spans[0].length;
	incoming.body_length = action == WEFT_ACTION_WRITE ? incoming.length : 0;
	if (weft_unlikely((is_atomic(&incoming) && !decode_atomic(&incoming)) ||
			  length != sizeof(*packet) + incoming.body_length))
		return false;
	check(connection, &incoming);
	if (is_atomic(&incoming)) {
		run_atomic(connection, &incoming, packet->body, result);
	} else {
		transfer(&incoming, action == WEFT_ACTION_READ ? result : (void *)packet->body,
			 incoming.length, NULL);
		answer(connection, &incoming, result,
		       action == WEFT_ACTION_READ ? incoming.length : 0);
	}
	return true;
}

weft_inline bool serve_if_small(struct weft_connection *connection, uint16_t kind,
				const struct weft_small_request *packet, size_t length)
{
	switch (packet->request.action) {
	case WEFT_ACTION_WRITE:
		return serve_small(connection, kind, packet, length, WEFT_ACTION_WRITE);
	case WEFT_ACTION_READ:
		return serve_small(connection, kind, packet, length, WEFT_ACTION_READ);
	case WEFT_ACTION_ATOMIC:
		return serve_small(connection, kind, packet, length, WEFT_ACTION_ATOMIC);
	case WEFT_ACTION_FETCH:
		return serve_small(connection, kind, packet, length, WEFT_ACTION_FETCH);
	default:
		return false;
	}
}

int weft_target_on_request(struct weft_connection *connection, uint16_t kind, const void *packet,
			   size_t length)
{
	if (weft_likely(length >= sizeof(struct weft_small_request) &&
			!connection->requests.incoming &&
			serve_if_small(connection, kind, packet, length)))
		return 0;
	return serve_any(connection, kind, packet, length);
}

static weft_noinline void apply_own(const struct weft_incoming *incoming,
				    const struct weft_operation *operation)
{
	_Alignas(max_align_t) char body[2 * WEFT_ATOMIC_LIMIT];
	_Alignas(max_align_t) char result[WEFT_ATOMIC_LIMIT];
	size_t length;

	weft_buffer_gather(body, &operation->body, 0, operation->body.length);
	length = apply(incoming, body, result);
	if (length)
		weft_buffer_scatter(&operation->rma.result, 0, result, length);
}

/* The buffer may lie in the region. */
static void move_own(const struct weft_incoming *incoming, const struct weft_operation *operation)
{
	bool reads = operation->flags & FI_READ;
	size_t done = 0;

	for (size_t i = 0; i < incoming->request.span_count; i++) {
		char *memory =
			weft_region_pointer(incoming->regions[i], incoming->spans[i].address);

		for (size_t end = done + incoming->spans[i].length; done < end;) {
			struct iovec run = weft_buffer_run(
				reads ? &operation->rma.result : &operation->body, done);
			size_t step = weft_min(run.iov_len, end - done);

			memmove(reads ? run.iov_base : memory, reads ? memory : run.iov_base, step);
			memory += step;
			done += step;
		}
	}
}

bool weft_target_serve_own(struct weft_operation *operation)
{
	struct weft_connection *connection = operation->connection;
	struct weft_incoming incoming = {
		.request = operation->rma.request,
		.kind = weft_kind_of(WEFT_REQUEST, operation->flags, operation->marks.rx_index),
		.length = operation->rma.length,
	};

	if (operation->marks.rx_index >= connection->endpoint->rx_count ||
	    ((operation->flags & FI_REMOTE_CQ_DATA) &&
	     weft_flow_queue_is_full(weft_rx_of(connection, incoming.kind))))
		return false;
	incoming.request.data = operation->data;
	memcpy(incoming.spans, operation->rma.spans,
	       incoming.request.span_count * sizeof(*incoming.spans));
	check(connection, &incoming);
	if (incoming.refusal)
		return false;
	weft_domain_fence_stores(connection->endpoint->domain);
	if (is_atomic(&incoming))
		apply_own(&incoming, operation);
	else
		move_own(&incoming, operation);
	connection->endpoint->domain->stores_unfenced = true;
	connection->endpoint->stats.mapped_bytes += incoming.length;
	report(connection, &incoming);
	weft_operation_succeed(operation);
	return true;
}

void weft_target_drop(struct weft_connection *connection)
{
	free(connection->requests.incoming);
	connection->requests.incoming = NULL;
}
