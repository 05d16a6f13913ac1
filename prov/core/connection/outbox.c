/* Sends a peer's parcels in order as its link finds room. */
#include "core/connection/outbox.h"

#include "base/log.h"

#include <stdlib.h>

struct bytes_parcel {
	struct weft_parcel parcel;
	uint16_t kind;
	unsigned flags;
	size_t length;
	size_t sent;
	char bytes[];
};

void *weft_outbox_reserve_piece(struct weft_peer *peer, size_t remaining, size_t *length)
{
	struct weft_link *link = peer->link;

	weft_link_widen(link, remaining);
	*length = weft_min(remaining, weft_min(link->packet_limit, link->piece_size));
	return weft_link_reserve(link, *length);
}

static bool send_bytes(struct weft_peer *peer, struct weft_parcel *parcel)
{
	struct bytes_parcel *self = weft_container_of(parcel, struct bytes_parcel, parcel);

	while (self->sent < self->length) {
		size_t length;
		void *packet = weft_outbox_reserve_piece(peer, self->length - self->sent, &length);

		if (!packet)
			return false;
		memcpy(packet, self->bytes + self->sent, length);
		weft_peer_commit(peer, self->kind, length, self->flags);
		self->sent += length;
	}
	return true;
}

void weft_outbox_queue_copy(struct weft_peer *peer, uint16_t kind, const void *bytes, size_t length,
			    unsigned flags)
{
	struct bytes_parcel *copy;

	if (peer->state != WEFT_LINKED)
		return;
	copy = malloc(sizeof(*copy) + length);
	if (!copy) {
		weft_peer_doom(peer, -FI_ENOMEM, weft_errno_text(ENOMEM));
		return;
	}
	*copy = (struct bytes_parcel){ .parcel = { .send = send_bytes, .allocated = true },
				       .kind = kind,
				       .flags = flags,
				       .length = length };
	memcpy(copy->bytes, bytes, length);
	weft_outbox_add(peer, &copy->parcel);
}

void weft_outbox_add(struct weft_peer *peer, struct weft_parcel *parcel)
{
	weft_list_append(&peer->outbox.items, &parcel->entry);
	weft_peer_mark_busy(peer);
	weft_domain_nudge(peer->endpoint->domain);
}

static void finish(struct weft_parcel *parcel)
{
	weft_list_remove(&parcel->entry);
	if (parcel->allocated)
		free(parcel);
}

bool weft_outbox_flush(struct weft_peer *peer)
{
	uint32_t sent = *peer->link->packets;
	struct weft_parcel *parcel;

	weft_list_for_each_safe(parcel, &peer->outbox.items, entry) {
		if (!parcel->send(peer, parcel))
			break;
		finish(parcel);
	}
	return sent != *peer->link->packets;
}

void weft_outbox_discard(struct weft_peer *peer)
{
	struct weft_parcel *parcel;

	peer->outbox.acks_owed = 0;
	weft_list_for_each_safe(parcel, &peer->outbox.items, entry)
		finish(parcel);
}
