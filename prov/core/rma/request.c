/* Sends requests. Their answers come in order, so each belongs to the oldest. */
#include "core/rma/request.h"

#include <rdma/fi_errno.h>

static bool awaits_result(const struct weft_operation *operation)
{
	return (operation->flags & FI_READ) &&
	       operation->rma.received < operation->rma.result.length;
}

static bool announce(struct weft_operation *operation)
{
	struct weft_connection *connection = operation->connection;
	struct weft_request *request = &operation->rma.request;
	size_t moved = operation->rma.moved;
	size_t spans = request->span_count * sizeof(struct weft_span);
	size_t header = sizeof(*request) + spans + (moved ? sizeof(uint64_t) : 0);
	size_t length;
	char *packet;

	operation->rma.received = moved;
	if (request->action == WEFT_ACTION_WRITE)
		operation->sent = moved;
	/* Only what follows the first packet can be read straight into the region. */
	length = weft_min(operation->body.length - operation->sent, WEFT_FIRST_PIECE_LIMIT);
	packet = weft_outbox_reserve_piece(connection, header + length, &length);
	if (!packet)
		return false;
	weft_link_gather(connection->link, packet + header, &operation->body, operation->sent,
			 length - header);
	request->data = operation->data;
	request->has_moved = !!moved;
	memcpy(packet, request, sizeof(*request));
	for (size_t i = 0; i < request->span_count; i++)
		((struct weft_span *)(packet + sizeof(*request)))[i] = operation->rma.spans[i];
	if (moved)
		memcpy(packet + header - sizeof(uint64_t), &(uint64_t){ moved }, sizeof(uint64_t));
	weft_connection_commit(
		connection, weft_kind_of(WEFT_REQUEST, operation->flags, operation->marks.rx_index),
		length, WEFT_PACKET_URGENT);
	operation->sent += length - header;
	operation->marks.announced = true;
	return true;
}

bool weft_request_send(struct weft_operation *operation)
{
	struct weft_connection *connection = operation->connection;

	if (!operation->marks.announced && !announce(operation))
		return false;
	while (operation->sent < operation->body.length) {
		size_t length;
		void *packet = weft_outbox_reserve_piece(
			connection, operation->body.length - operation->sent, &length);

		if (!packet)
			return false;
		weft_link_gather(connection->link, packet, &operation->body, operation->sent,
				 length);
		weft_connection_commit(connection, WEFT_MORE, length, WEFT_PACKET_URGENT);
		operation->sent += length;
	}
	weft_request_await(connection, operation, operation->rma.length - operation->rma.moved,
			   awaits_result(operation));
	/* The target reads a long result as it sends it, perhaps after later writes. */
	if (operation->rma.request.action == WEFT_ACTION_READ &&
	    operation->rma.length - operation->rma.moved > WEFT_PACKET_MINIMUM)
		weft_operation_set_unordered(operation, true);
	return true;
}

static struct weft_operation *oldest(struct weft_connection *connection)
{
	if (weft_list_empty(&connection->requests.awaiting))
		return NULL;
	return weft_list_first(&connection->requests.awaiting, struct weft_operation, entry);
}

int weft_request_on_ack(struct weft_connection *connection, weft_unused uint16_t kind,
			const void *packet, size_t length)
{
	uint64_t count;

	if (!weft_packet_read(&count, sizeof(count), packet, length))
		return WEFT_MALFORMED;
	for (; count; count--) {
		struct weft_operation *operation = oldest(connection);

		if (!operation || awaits_result(operation))
			return WEFT_MALFORMED;
		weft_list_unlink(&operation->entry);
		weft_operation_succeed(operation);
	}
	return 0;
}

struct iovec weft_request_next_run(struct weft_connection *connection)
{
	const struct weft_operation *operation = oldest(connection);

	return operation && awaits_result(operation)
		       ? weft_buffer_run(&operation->rma.result, operation->rma.received)
		       : (struct iovec){ 0 };
}

int weft_request_on_result(struct weft_connection *connection, weft_unused uint16_t kind,
			   const void *packet, size_t length)
{
	struct weft_operation *operation = oldest(connection);

	if (!operation || !awaits_result(operation) ||
	    length > operation->rma.result.length - operation->rma.received)
		return WEFT_MALFORMED;
	weft_buffer_take(&operation->rma.result, operation->rma.received, packet, length);
	operation->rma.received += length;
	if (!awaits_result(operation)) {
		connection->order.fetching--;
		weft_list_unlink(&operation->entry);
		weft_operation_succeed(operation);
	}
	return 0;
}

int weft_request_on_refusal(struct weft_connection *connection, weft_unused uint16_t kind,
			    const void *packet, size_t length)
{
	static const struct {
		int error;
		const char *why;
	} refusals[WEFT_REFUSALS] = {
		[WEFT_REFUSED_KEY] = { -FI_ENOKEY, "the target has no open region with this key" },
		[WEFT_REFUSED_RANGE] = { -FI_EACCES, "the range lies outside the target's region" },
		[WEFT_REFUSED_RIGHTS] = { -FI_EACCES,
					  "the target's region lacks the right to this access" },
		[WEFT_REFUSED_MEMORY] = { -FI_ENOMEM, "the target is out of memory" },
	};
	struct weft_operation *operation = oldest(connection);
	uint64_t refusal;

	if (!operation || !weft_packet_read(&refusal, sizeof(refusal), packet, length) ||
	    refusal == WEFT_ACCEPTED || refusal >= WEFT_REFUSALS)
		return WEFT_MALFORMED;
	connection->order.fetching -= awaits_result(operation);
	weft_list_unlink(&operation->entry);
	weft_operation_fail(operation, refusals[refusal].error, refusals[refusal].why);
	return 0;
}
