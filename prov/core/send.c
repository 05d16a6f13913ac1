/* Sends that need an operation: those that wait for an answer, for room, or for the receiver. */
#include "core/send.h"

/* A payload this small takes the receiver less memory than an offer would. */
#define COMPACT_LENGTH 128
/* More or smaller pieces cost more than their overlap gains. */
#define PIECES 4
#define LEAST_PIECE 2104
/* That its receiver sends: one for help, one to finish, and perhaps a wrap. */
#define RENDEZVOUS_PACKETS 3

/* Commits the last packet of an eager message, and waits for what its completion level needs. */
static void commit_last(struct weft_operation *operation, uint16_t kind, size_t size)
{
	struct weft_peer *peer = operation->peer;
	uint64_t flags = operation->flags;

	peer->sends_unacknowledged = !(flags & FI_DELIVERY_COMPLETE);
	if (flags & FI_DELIVERY_COMPLETE) {
		weft_peer_commit(peer, kind, size, WEFT_PACKET_URGENT);
		weft_list_append(&peer->awaiting, &operation->entry);
	} else if (peer->link->durable || weft_send_needs_no_confirmation(flags)) {
		if (!peer->link->durable)
			weft_send_note_unconfirmed(peer, operation->tx, flags);
		weft_peer_commit(peer, kind, size, WEFT_PACKET_PLAIN);
		weft_operation_succeed(operation);
	} else {
		weft_peer_commit(peer, kind, size, WEFT_PACKET_PLAIN | WEFT_PACKET_CONFIRM);
		weft_list_append(&peer->confirming, &operation->entry);
	}
}

static uint16_t first_kind(const struct weft_operation *operation, enum weft_kind kind)
{
	return weft_kind_of(kind, operation->flags, operation->marks.rx_index) |
	       (operation->flags & FI_DELIVERY_COMPLETE ? WEFT_KIND_WANTS_ACK : 0);
}

static struct weft_message_header header_of(const struct weft_operation *operation)
{
	return (struct weft_message_header){ operation->send.tag,
					     operation->flags & FI_REMOTE_CQ_DATA ? operation->data
										  : 0 };
}

static bool send_whole(struct weft_operation *operation)
{
	size_t size = sizeof(struct weft_message_header) + operation->body.length;
	struct weft_message_header *header = weft_link_reserve(operation->peer->link, size);

	if (!header)
		return false;
	weft_link_gather(operation->peer->link, header + 1, &operation->body, 0,
			 operation->body.length);
	*header = header_of(operation);
	commit_last(operation, first_kind(operation, WEFT_MESSAGE), size);
	return true;
}

static bool send_in_pieces(struct weft_operation *operation, size_t piece)
{
	struct weft_peer *peer = operation->peer;

	for (;;) {
		size_t header = operation->marks.announced ? 0 : sizeof(struct weft_message_start);
		size_t length = weft_min(operation->body.length - operation->sent, piece - header);
		uint16_t kind = header ? first_kind(operation, WEFT_START) : WEFT_PART;
		char *packet = weft_link_reserve(peer->link, header + length);

		if (!packet)
			return false;
		weft_link_gather(peer->link, packet + header, &operation->body, operation->sent,
				 length);
		if (header)
			*(struct weft_message_start *)packet =
				(struct weft_message_start){ header_of(operation),
							     operation->body.length };
		operation->marks.announced = true;
		operation->marks.in_packets = true;
		operation->sent += length;
		if (operation->sent == operation->body.length) {
			commit_last(operation, kind, header + length);
			return true;
		}
		weft_peer_commit(peer, kind, header + length, WEFT_PACKET_PLAIN);
	}
}

void weft_send_confirmed(struct weft_peer *peer)
{
	struct weft_list *entry = weft_list_pop(&peer->confirming);

	if (entry)
		weft_operation_succeed(weft_container_of(entry, struct weft_operation, entry));
}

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
	operation->peer->offers_in_doubt += in_doubt ? 1 : -1;
	weft_peer_refresh(operation->peer);
}

static bool send_offer(struct weft_operation *operation, bool small)
{
	struct weft_peer *peer = operation->peer;
	struct weft_endpoint *endpoint = peer->endpoint;
	struct weft_offer *offer = &operation->send.offer;
	void *packet;

	if ((operation->flags & FI_INJECT) && !weft_operation_keep_body(operation))
		return false;
	offer->header = header_of(operation);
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
	peer->sends_unacknowledged = true;

	operation->send.in_doubt = false;
	set_in_doubt(operation, offer->ordered);
	weft_operation_set_waiting(operation, true);
	weft_list_init(&operation->send.parcel.entry);
	weft_list_append(&peer->offered, &operation->entry);
	weft_hash_insert(&endpoint->offers, &operation->send.node, offer->id);
	return true;
}

/* The packets that end the rendezvous of a peer's message do not make our reply part of a stream.
 */
static bool is_lone(const struct weft_peer *peer)
{
	const struct weft_ring_writer *ring = &peer->link->ring;

	return weft_list_empty(&peer->offered) &&
	       ring->sequence - ring->sequence_at_reply <= RENDEZVOUS_PACKETS;
}

static size_t eager_limit_of(const struct weft_link *link, bool lone)
{
	return weft_max(link->eager_limit,
			lone && !weft_filler_is_far(&link->filler) ? link->lone_limit : 0);
}

static size_t piece_of(size_t length)
{
	return weft_min(weft_max(length / PIECES + sizeof(struct weft_message_start), LEAST_PIECE),
			WEFT_PIECE);
}

bool weft_send_start(struct weft_operation *operation)
{
	struct weft_peer *peer = operation->peer;
	struct weft_link *link = peer->link;
	size_t length = operation->body.length;
	size_t size = sizeof(struct weft_message_header) + length;
	bool lone;

	if (operation->marks.announced)
		return send_in_pieces(operation, link->packet_limit);
	if (operation->flags & WEFT_SILENT)
		return send_whole(operation);
	if (length <= weft_max(link->eager_limit, WEFT_LONE_LIMIT))
		weft_link_widen(link, size);
	lone = length > link->eager_limit ? is_lone(peer) : weft_send_gains_by_pieces(link, length);
	if (length > eager_limit_of(link, lone) || (operation->flags & FI_MATCH_COMPLETE))
		return send_offer(operation, false);
	if ((peer->flow & WEFT_KEEP_PAYLOADS) && length > COMPACT_LENGTH)
		return send_offer(operation, true);
	if (lone)
		return send_in_pieces(operation, weft_min(link->packet_limit, piece_of(length)));
	return size <= link->packet_limit ? send_whole(operation)
					  : send_in_pieces(operation, link->packet_limit);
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

void weft_send_withdraw(struct weft_operation *operation)
{
	end_offer(operation, false);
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

int weft_send_on_pull(struct weft_peer *peer, weft_unused uint16_t kind, const void *packet,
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

int weft_send_on_finish(struct weft_peer *peer, weft_unused uint16_t kind, const void *packet,
			size_t length)
{
	struct weft_operation *operation = find_named_offer(peer, packet, length);

	if (!operation)
		return WEFT_MALFORMED;
	end_offer(operation, true);
	weft_operation_succeed(operation);
	return 0;
}

int weft_send_on_unmatched(struct weft_peer *peer, weft_unused uint16_t kind, const void *packet,
			   size_t length)
{
	struct weft_operation *operation = find_named_offer(peer, packet, length);

	if (!operation)
		return WEFT_MALFORMED;
	set_in_doubt(operation, false);
	return 0;
}
