/* Sends the items of an outbox in order as its link finds room. */
#include "core/connection/outbox.h"

#include "base/log.h"

#include <stdlib.h>

struct bytes_item {
	struct weft_outbox_item item;
	uint16_t kind;
	unsigned flags;
	size_t length;
	size_t sent;
	char bytes[];
};

void *weft_outbox_reserve_piece(struct weft_connection *connection, size_t remaining,
				size_t *length)
{
	struct weft_link *link = connection->link;

	weft_link_widen(link, remaining);
	*length = weft_min(remaining, weft_min(link->packet_limit, link->piece_size));
	return weft_link_reserve(link, *length);
}

static bool send_bytes(struct weft_connection *connection, struct weft_outbox_item *item)
{
	struct bytes_item *self = weft_container_of(item, struct bytes_item, item);

	while (self->sent < self->length) {
		size_t length;
		void *packet =
			weft_outbox_reserve_piece(connection, self->length - self->sent, &length);

		if (!packet)
			return false;
		memcpy(packet, self->bytes + self->sent, length);
		weft_connection_commit(connection, self->kind, length, self->flags);
		self->sent += length;
	}
	return true;
}

void weft_outbox_queue_copy(struct weft_connection *connection, uint16_t kind, const void *bytes,
			    size_t length, unsigned flags)
{
	struct bytes_item *copy;

	if (connection->state != WEFT_LINKED)
		return;
	copy = malloc(sizeof(*copy) + length);
	if (!copy) {
		weft_connection_break(connection, -FI_ENOMEM, weft_errno_text(ENOMEM));
		return;
	}
	*copy = (struct bytes_item){ .item = { .send = send_bytes, .allocated = true },
				     .kind = kind,
				     .flags = flags,
				     .length = length };
	memcpy(copy->bytes, bytes, length);
	weft_outbox_add(connection, &copy->item);
}

void weft_outbox_add(struct weft_connection *connection, struct weft_outbox_item *item)
{
	weft_list_append(&connection->outbox.items, &item->entry);
	weft_connection_mark_busy(connection);
	weft_domain_nudge(connection->endpoint->domain);
}

static void finish(struct weft_outbox_item *item)
{
	weft_list_remove(&item->entry);
	if (item->allocated)
		free(item);
}

bool weft_outbox_flush(struct weft_connection *connection)
{
	uint32_t sent = *connection->link->packets;
	struct weft_outbox_item *item;

	weft_list_for_each_safe(item, &connection->outbox.items, entry) {
		if (!item->send(connection, item))
			break;
		finish(item);
	}
	return sent != *connection->link->packets;
}

void weft_outbox_discard(struct weft_connection *connection)
{
	struct weft_outbox_item *item;

	connection->outbox.acks_owed = 0;
	weft_list_for_each_safe(item, &connection->outbox.items, entry)
		finish(item);
}
