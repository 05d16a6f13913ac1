/* Exposes the payload, sends the RTS, and answers the receiver until its FIN. */
#include "core/message/rendezvous.h"

static void conceal(struct weft_operation *operation, bool idle)
{
	struct weft_link *link = operation->connection->link;
	struct weft_rts *rts = &operation->send.rts;

	while (rts->part_count)
		link->transport->conceal(link, operation->send.exposures[--rts->part_count], idle);
}

/* Exposes all of the payload or none. */
static void expose(struct weft_operation *operation)
{
	struct weft_link *link = operation->connection->link;
	struct weft_rts *rts = &operation->send.rts;

	for (size_t i = 0; i < operation->body.count; i++) {
		const struct iovec *part = &operation->body.parts[i];

		if (!part->iov_len)
			continue;
		if (link->transport->expose(link, part->iov_base, part->iov_len,
					    WEFT_ACCESS_READ | WEFT_ACCESS_ONCE, 0,
					    &operation->send.exposures[rts->part_count],
					    &rts->parts[rts->part_count].descriptor)) {
			conceal(operation, true);
			return;
		}
		rts->parts[rts->part_count++].length = part->iov_len;
	}
}

static void set_unplaced(struct weft_operation *operation, bool unplaced)
{
	if (unplaced == operation->send.unplaced)
		return;
	operation->send.unplaced = unplaced;
	operation->connection->order.unplaced += unplaced ? 1 : -1;
	weft_connection_refresh(operation->connection);
}

bool weft_rendezvous_start(struct weft_operation *operation, bool small)
{
	struct weft_connection *connection = operation->connection;
	struct weft_endpoint *endpoint = connection->endpoint;
	struct weft_rts *rts = &operation->send.rts;
	void *packet;

	if ((operation->flags & FI_INJECT) && !weft_operation_keep_body(operation))
		return false;
	rts->header = weft_operation_header(operation);
	rts->length = operation->body.length;
	rts->id = ++endpoint->domain->last_id;
	rts->small = small;
	rts->ordered = !!(endpoint->orders & WEFT_ORDERS_AFTER_SEND);
	rts->part_count = 0;
	if (rts->length > connection->link->eager_limit && connection->link->transport->expose)
		expose(operation);
	packet = weft_link_reserve(connection->link, weft_rts_size(rts->part_count));
	if (!packet) {
		conceal(operation, true);
		return false;
	}
	memcpy(packet, rts, weft_rts_size(rts->part_count));
	weft_connection_commit(connection,
			       weft_kind_of(WEFT_RTS, operation->flags, operation->marks.rx_index),
			       weft_rts_size(rts->part_count), WEFT_PACKET_URGENT);

	operation->send.unplaced = false;
	set_unplaced(operation, rts->ordered);
	weft_operation_set_waiting(operation, true);
	weft_list_init(&operation->send.item.entry);
	weft_list_append(&connection->sends.rendezvous, &operation->entry);
	weft_hash_insert(&endpoint->rendezvous, &operation->send.node, rts->id);
	return true;
}

static struct weft_operation *find_rts(struct weft_connection *connection, uint64_t id)
{
	struct weft_operation *operation;

	weft_hash_for_each(operation, &connection->endpoint->rendezvous, id, send.node)
		if (operation->connection == connection)
			return operation;
	return NULL;
}

/* For a packet that is an RTS's id. */
static struct weft_operation *find_named_rts(struct weft_connection *connection, const void *packet,
					     size_t length)
{
	uint64_t id;

	return weft_packet_read(&id, sizeof(id), packet, length) ? find_rts(connection, id) : NULL;
}

static void end_rts(struct weft_operation *operation, bool idle)
{
	conceal(operation, idle);
	set_unplaced(operation, false);
	weft_list_remove(&operation->send.item.entry);
	weft_list_remove(&operation->entry);
	weft_hash_remove(&operation->connection->endpoint->rendezvous, &operation->send.node);
}

void weft_rendezvous_abandon(struct weft_connection *connection, struct weft_list *failed)
{
	struct weft_operation *operation;

	weft_list_for_each_safe(operation, &connection->sends.rendezvous, entry) {
		end_rts(operation, false);
		weft_list_append(failed, &operation->entry);
	}
}

static bool send_pulled_data(struct weft_connection *connection, struct weft_outbox_item *item)
{
	struct weft_operation *operation =
		weft_container_of(item, struct weft_operation, send.item);

	while (operation->sent < operation->send.pull_end) {
		size_t length;
		void *packet = weft_outbox_reserve_piece(
			connection, operation->send.pull_end - operation->sent, &length);

		if (!packet)
			return false;
		weft_link_gather(connection->link, packet, &operation->body, operation->sent,
				 length);
		weft_connection_commit(connection, WEFT_DATA, length, WEFT_PACKET_URGENT);
		operation->sent += length;
		connection->endpoint->stats.streamed_bytes += length;
	}
	return true;
}

int weft_rendezvous_on_cts(struct weft_connection *connection, weft_unused uint16_t kind,
			   const void *packet, size_t length)
{
	struct weft_operation *operation;
	struct weft_cts pull;

	if (!weft_packet_read(&pull, sizeof(pull), packet, length))
		return WEFT_MALFORMED;
	operation = find_rts(connection, pull.id);
	if (!operation || !weft_list_empty(&operation->send.item.entry) ||
	    pull.length > operation->body.length)
		return WEFT_MALFORMED;
	operation->sent = 0;
	operation->send.pull_end = pull.length;
	operation->send.item.send = send_pulled_data;
	operation->send.item.allocated = false;
	weft_outbox_add(connection, &operation->send.item);
	return 0;
}

int weft_rendezvous_on_fin(struct weft_connection *connection, weft_unused uint16_t kind,
			   const void *packet, size_t length)
{
	struct weft_operation *operation = find_named_rts(connection, packet, length);

	if (!operation)
		return WEFT_MALFORMED;
	end_rts(operation, true);
	weft_operation_succeed(operation);
	return 0;
}

int weft_rendezvous_on_unmatched(struct weft_connection *connection, weft_unused uint16_t kind,
				 const void *packet, size_t length)
{
	struct weft_operation *operation = find_named_rts(connection, packet, length);

	if (!operation)
		return WEFT_MALFORMED;
	set_unplaced(operation, false);
	return 0;
}
