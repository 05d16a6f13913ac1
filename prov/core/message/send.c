/* Chooses between eager and rendezvous, and sends eager messages whole or in pieces. */
#include "core/message/send.h"

#include "core/message/rendezvous.h"

static void commit_last(struct weft_operation *operation, uint16_t kind, size_t size)
{
	struct weft_list *waits = weft_send_commit(operation->connection, operation->tx,
						   operation->flags, kind, size);

	if (waits)
		weft_list_append(waits, &operation->entry);
	else
		weft_operation_succeed(operation);
}

static uint16_t first_kind(const struct weft_operation *operation, enum weft_kind kind)
{
	return weft_kind_of(kind, operation->flags, operation->marks.rx_index) |
	       (operation->flags & FI_DELIVERY_COMPLETE ? WEFT_KIND_WANTS_ACK : 0);
}

static bool send_whole(struct weft_operation *operation)
{
	size_t size = sizeof(struct weft_message_header) + operation->body.length;
	struct weft_message_header *header = weft_link_reserve(operation->connection->link, size);

	if (!header)
		return false;
	weft_link_gather(operation->connection->link, header + 1, &operation->body, 0,
			 operation->body.length);
	*header = weft_operation_header(operation);
	commit_last(operation, first_kind(operation, WEFT_MESSAGE), size);
	return true;
}

static bool send_in_pieces(struct weft_operation *operation, size_t piece)
{
	struct weft_connection *connection = operation->connection;

	for (;;) {
		size_t header = operation->marks.announced ? 0 : sizeof(struct weft_message_start);
		size_t length = weft_min(operation->body.length - operation->sent, piece - header);
		uint16_t kind = header ? first_kind(operation, WEFT_START) : WEFT_PART;
		char *packet = weft_link_reserve(connection->link, header + length);

		if (!packet)
			return false;
		weft_link_gather(connection->link, packet + header, &operation->body,
				 operation->sent, length);
		if (header)
			*(struct weft_message_start *)packet =
				(struct weft_message_start){ weft_operation_header(operation),
							     operation->body.length };
		operation->marks.announced = true;
		operation->marks.in_packets = true;
		operation->sent += length;
		if (operation->sent == operation->body.length) {
			commit_last(operation, kind, header + length);
			return true;
		}
		weft_connection_commit(connection, kind, header + length, WEFT_PACKET_ORDINARY);
	}
}

void weft_send_confirmed(struct weft_connection *connection)
{
	struct weft_list *entry = weft_list_pop(&connection->sends.confirming);

	if (entry)
		weft_operation_succeed(weft_container_of(entry, struct weft_operation, entry));
}

void weft_send_all_confirmed(struct weft_connection *connection)
{
	connection->sends.unconfirmed_injects = 0;
	while (!weft_list_empty(&connection->sends.confirming))
		weft_send_confirmed(connection);
}

/* Nothing waits for an injected message, so only this tells of its loss. */
void weft_send_abandon(struct weft_connection *connection, size_t lost_packets,
		       struct weft_list *failed)
{
	struct weft_sends *sends = &connection->sends;

	for (size_t lost = weft_min(sends->unconfirmed_injects, lost_packets); lost; lost--)
		weft_tx_fail(sends->injector, sends->injected_flags, NULL,
			     connection->failure.error, connection->failure.why);
	sends->unconfirmed_injects = 0;
	weft_list_splice(failed, &sends->confirming);
}

/* Returns 0 for a rendezvous. */
static size_t choose_packet_size(struct weft_connection *connection, size_t length)
{
	struct weft_link *link = connection->link;

	if (link->transport->choose_packet_size)
		return link->transport->choose_packet_size(
			link, length, !weft_list_empty(&connection->sends.rendezvous));
	return length <= link->eager_limit ? link->packet_limit : 0;
}

bool weft_send_start(struct weft_operation *operation)
{
	struct weft_connection *connection = operation->connection;
	size_t length = operation->body.length;
	size_t packet_size;

	if (operation->marks.announced)
		return send_in_pieces(operation, connection->link->packet_limit);
	if (operation->flags & WEFT_INJECT_CALL)
		return send_whole(operation);
	packet_size = choose_packet_size(connection, length);
	if (!packet_size || (operation->flags & FI_MATCH_COMPLETE))
		return weft_rendezvous_start(operation, false);
	if ((connection->flow.obeyed & WEFT_KEEP_PAYLOADS) && length > WEFT_COMPACT_LENGTH)
		return weft_rendezvous_start(operation, true);
	return sizeof(struct weft_message_header) + length <= packet_size
		       ? send_whole(operation)
		       : send_in_pieces(operation, packet_size);
}
