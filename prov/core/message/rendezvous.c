/* Exposes the payload, sends the RTS, and answers the receiver until its FIN. */
#include "core/message/rendezvous.h"

static void conceal(struct weft_operation *operation, bool idle)
{
	struct weft_link *link = operation->peer->link;
	struct weft_offer *offer = &operation->send.offer;

	while (offer->part_count)
		link->transport->conceal(link, operation->send.exposures[--offer->part_count],
					 idle);
}

/* Exposes all of the payload or none. */
static void expose(struct weft_operation *operation)
{
	struct weft_link *link = operation->peer->link;
	struct weft_offer *offer = &operation->send.offer;

	for (size_t i = 0; i < operation->body.count; i++) {
		const struct iovec *part = &operation->body.parts[i];

		if (!part->iov_len)
			continue;
		if (link->transport->expose(link, part->iov_base, part->iov_len,
					    WEFT_ACCESS_READ | WEFT_ACCESS_ONCE, 0,
					    &operation->send.exposures[offer->part_count],
					    &offer->parts[offer->part_count].descriptor)) {
			conceal(operation, true);
			return;
		}
		offer->parts[offer->part_count++].length = part->iov_len;
	}
}

static void set_in_doubt(struct weft_operation *operation, bool in_doubt)
{
	if (in_doubt == operation->send.in_doubt)
		return;
	operation->send.in_doubt = in_doubt;
	operation->peer->order.unplaced += in_doubt ? 1 : -1;
	weft_peer_refresh(operation->peer);
}

bool weft_rendezvous_start(struct weft_operation *operation, bool small)
{
	struct weft_peer *peer = operation->peer;
	struct weft_endpoint *endpoint = peer->endpoint;
	struct weft_offer *offer = &operation->send.offer;
	void *packet;

	if ((operation->flags & FI_INJECT) && !weft_operation_keep_body(operation))
		return false;
	offer->header = weft_operation_header(operation);
	offer->length = operation->body.length;
	offer->id = ++endpoint->domain->last_id;
	offer->small = small;
	offer->ordered = !!(endpoint->orders & WEFT_ORDERS_AFTER_SEND);
	offer->part_count = 0;
	if (offer->length > peer->link->eager_limit && peer->link->transport->expose)
		expose(operation);
	packet = weft_link_reserve(peer->link, weft_offer_size(offer->part_count));
	if (!packet) {
		conceal(operation, true);
		return false;
	}
	memcpy(packet, offer, weft_offer_size(offer->part_count));
	weft_peer_commit(peer,
			 weft_kind_of(WEFT_OFFER, operation->flags, operation->marks.rx_index),
			 weft_offer_size(offer->part_count), WEFT_PACKET_URGENT);

	operation->send.in_doubt = false;
	set_in_doubt(operation, offer->ordered);
	weft_operation_set_waiting(operation, true);
	weft_list_init(&operation->send.parcel.entry);
	weft_list_append(&peer->sends.rendezvous, &operation->entry);
	weft_hash_insert(&endpoint->offers, &operation->send.node, offer->id);
	return true;
}

static struct weft_operation *find_offer(struct weft_peer *peer, uint64_t id)
{
	struct weft_operation *operation;

	weft_hash_for_each(operation, &peer->endpoint->offers, id, send.node)
		if (operation->peer == peer)
			return operation;
	return NULL;
}

/* For a packet that is an offer's id. */
static struct weft_operation *find_named_offer(struct weft_peer *peer, const void *packet,
					       size_t length)
{
	uint64_t id;

	return weft_packet_read(&id, sizeof(id), packet, length) ? find_offer(peer, id) : NULL;
}

static void end_offer(struct weft_operation *operation, bool idle)
{
	conceal(operation, idle);
	set_in_doubt(operation, false);
	weft_list_remove(&operation->send.parcel.entry);
	weft_list_remove(&operation->entry);
	weft_hash_remove(&operation->peer->endpoint->offers, &operation->send.node);
}

void weft_rendezvous_abandon(struct weft_peer *peer, struct weft_list *doomed)
{
	struct weft_operation *operation;

	weft_list_for_each_safe(operation, &peer->sends.rendezvous, entry) {
		end_offer(operation, false);
		weft_list_append(doomed, &operation->entry);
	}
}

static bool send_pulled_data(struct weft_peer *peer, struct weft_parcel *parcel)
{
	struct weft_operation *operation =
		weft_container_of(parcel, struct weft_operation, send.parcel);

	while (operation->sent < operation->send.pull_end) {
		size_t length;
		void *packet = weft_outbox_reserve_piece(
			peer, operation->send.pull_end - operation->sent, &length);

		if (!packet)
			return false;
		weft_link_gather(peer->link, packet, &operation->body, operation->sent, length);
		weft_peer_commit(peer, WEFT_DATA, length, WEFT_PACKET_URGENT);
		operation->sent += length;
		peer->endpoint->stats.streamed_bytes += length;
	}
	return true;
}

int weft_rendezvous_on_pull(struct weft_peer *peer, weft_unused uint16_t kind, const void *packet,
			    size_t length)
{
	struct weft_operation *operation;
	struct weft_pull_request pull;

	if (!weft_packet_read(&pull, sizeof(pull), packet, length))
		return WEFT_MALFORMED;
	operation = find_offer(peer, pull.id);
	if (!operation || !weft_list_empty(&operation->send.parcel.entry) ||
	    pull.length > operation->body.length)
		return WEFT_MALFORMED;
	operation->sent = 0;
	operation->send.pull_end = pull.length;
	operation->send.parcel.send = send_pulled_data;
	operation->send.parcel.allocated = false;
	weft_outbox_add(peer, &operation->send.parcel);
	return 0;
}

int weft_rendezvous_on_finish(struct weft_peer *peer, weft_unused uint16_t kind, const void *packet,
			      size_t length)
{
	struct weft_operation *operation = find_named_offer(peer, packet, length);

	if (!operation)
		return WEFT_MALFORMED;
	end_offer(operation, true);
	weft_operation_succeed(operation);
	return 0;
}

int weft_rendezvous_on_unmatched(struct weft_peer *peer, weft_unused uint16_t kind,
				 const void *packet, size_t length)
{
	struct weft_operation *operation = find_named_offer(peer, packet, length);

	if (!operation)
		return WEFT_MALFORMED;
	set_in_doubt(operation, false);
	return 0;
}
