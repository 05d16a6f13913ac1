/* Storage of unmatched messages, counted against the endpoint's bound. */
#include "core/message/unexpected.h"

#include "base/log.h"
#include "base/settings.h"
#include "core/connection/flow.h"

#include <stdlib.h>

/* The allocator's header, and the match queue's index. */
#define OVERHEAD 80

/* An offer on its way into a receive, or into memory of our own while it is unmatched. */
struct transfer {
	struct weft_pull pull;
	struct weft_envelope envelope;
	struct weft_place place;         /* `receive` is NULL until it is matched */
	struct weft_unexpected *message; /* that it is fetched for, if any */
	bool discarded;
};

struct weft_offered {
	struct weft_list held_entry;
	struct transfer *fetch; /* while the payload is being fetched */
	char *payload;          /* once it has been */
	uint32_t epoch;         /* of the peer that made the offer */
	_Alignas(uint64_t) char offer[];
};

static bool is_offer(const struct weft_unexpected *message)
{
	return (message->kind & WEFT_KIND_MASK) == WEFT_OFFER;
}

static struct weft_offered *offered_of(struct weft_unexpected *message)
{
	return (struct weft_offered *)(message + 1);
}

static size_t part_count_of(const struct weft_offered *offered)
{
	uint32_t count;

	memcpy(&count, offered->offer + offsetof(struct weft_offer, part_count), sizeof(count));
	return count;
}

static void load_offer(struct weft_offer *offer, const struct weft_offered *offered)
{
	memcpy(offer, offered->offer, weft_offer_size(part_count_of(offered)));
}

static size_t footprint(struct weft_unexpected *message)
{
	const struct weft_offered *offered = offered_of(message);

	if (!is_offer(message))
		return OVERHEAD + sizeof(*message) + message->length;
	return OVERHEAD + sizeof(*message) + sizeof(*offered) +
	       weft_offer_size(part_count_of(offered)) + (offered->payload ? message->length : 0);
}

static struct weft_unexpected *allocate(const struct weft_envelope *envelope, size_t extra)
{
	struct weft_unexpected *message = malloc(sizeof(*message) + extra);

	if (!message)
		return NULL;
	message->arrived.tag = envelope->tag;
	message->arrived.source = envelope->peer;
	message->data = envelope->data;
	message->length = envelope->length;
	message->kind = envelope->kind;
	return message;
}

static void enqueue(struct weft_unexpected *message)
{
	struct weft_peer *peer = message->arrived.source;
	struct weft_matcher *matcher = weft_rx_of(peer, message->kind)->matcher;

	peer->references++;
	weft_flow_charge(peer, footprint(message));
	weft_match_add_message(weft_queue_of(matcher, message->kind & WEFT_KIND_TAGGED),
			       &message->arrived);
}

static void destroy(struct weft_unexpected *message)
{
	struct weft_peer *peer = message->arrived.source;

	weft_flow_refund(peer, footprint(message));
	if (is_offer(message)) {
		weft_list_unlink(&offered_of(message)->held_entry);
		free(offered_of(message)->payload);
	}
	free(message);
	weft_unexpected_fetch_held(peer->endpoint);
	peer->references--;
	weft_peer_release(peer);
}

int weft_unexpected_add(const struct weft_envelope *envelope, const void *payload)
{
	struct weft_unexpected *message = allocate(envelope, envelope->length);

	if (!message)
		return -FI_ENOMEM;
	weft_copy_bytes(message + 1, payload, envelope->length);
	enqueue(message);
	return 0;
}

int weft_unexpected_add_offer(const struct weft_envelope *envelope, const struct weft_offer *offer)
{
	struct weft_endpoint *endpoint = envelope->peer->endpoint;
	size_t size = weft_offer_size(offer->part_count);
	struct weft_unexpected *message = allocate(envelope, sizeof(struct weft_offered) + size);
	struct weft_offered *offered;

	if (!message)
		return -FI_ENOMEM;
	offered = offered_of(message);
	*offered = (struct weft_offered){ .epoch = envelope->peer->epoch };
	memcpy(offered->offer, offer, size);
	weft_list_init(&offered->held_entry);
	enqueue(message);
	if (offer->small && offer->length <= WEFT_EAGER_LIMIT) {
		weft_list_append(&endpoint->held, &offered->held_entry);
		weft_unexpected_fetch_held(endpoint);
	}
	return 0;
}

static void finish_accepted(struct weft_pull *pull, int error, const char *why)
{
	struct transfer *transfer = weft_container_of(pull, struct transfer, pull);

	weft_receive_complete(&transfer->place, &transfer->envelope, error, why);
	free(transfer);
}

void weft_offer_accept(const struct weft_envelope *envelope, const struct weft_offer *offer,
		       const struct weft_place *place)
{
	struct transfer *transfer = malloc(sizeof(*transfer));

	if (!transfer) {
		weft_receive_complete(place, envelope, -FI_ENOMEM, weft_errno_text(ENOMEM));
		weft_peer_doom(envelope->peer, -FI_ENOMEM, weft_errno_text(ENOMEM));
		return;
	}
	transfer->envelope = *envelope;
	transfer->place = *place;
	transfer->pull.peer = envelope->peer;
	transfer->pull.target = place->buffer;
	transfer->pull.wanted = weft_min(envelope->length, place->buffer.length);
	transfer->pull.finish = finish_accepted;
	memcpy(&transfer->pull.offer, offer, weft_offer_size(offer->part_count));
	weft_pull_start(&transfer->pull);
}

static void drop_payload(struct weft_unexpected *message)
{
	struct weft_peer *peer = message->arrived.source;

	free(offered_of(message)->payload);
	offered_of(message)->payload = NULL;
	weft_flow_refund(peer, message->length);
}

static void finish_fetch(struct weft_pull *pull, int error, weft_unused const char *why)
{
	struct transfer *transfer = weft_container_of(pull, struct transfer, pull);
	struct weft_unexpected *message = transfer->message;

	offered_of(message)->fetch = NULL;
	/* Only the loss of the link fails a pull, and the offer's epoch then tells of it. */
	if (error)
		drop_payload(message);
	if (transfer->place.receive)
		weft_unexpected_deliver(message, &transfer->place);
	else if (transfer->discarded)
		destroy(message);
	free(transfer);
}

static bool fetch(struct weft_offered *offered)
{
	struct weft_unexpected *message = (struct weft_unexpected *)offered - 1;
	struct weft_peer *peer = message->arrived.source;
	struct transfer *transfer;

	if (offered->epoch != peer->epoch)
		return true;
	transfer = calloc(1, sizeof(*transfer));
	offered->payload = transfer ? malloc(weft_max(message->length, 1)) : NULL;
	if (!offered->payload) {
		free(transfer);
		return false;
	}
	weft_flow_charge(peer, message->length);
	offered->fetch = transfer;
	transfer->message = message;
	transfer->envelope = weft_unexpected_envelope(message);
	transfer->pull.peer = peer;
	transfer->pull.wanted = message->length;
	transfer->pull.finish = finish_fetch;
	weft_buffer_set(&transfer->pull.target, offered->payload, message->length);
	load_offer(&transfer->pull.offer, offered);
	weft_pull_start(&transfer->pull);
	return true;
}

void weft_unexpected_fetch_held(struct weft_endpoint *endpoint)
{
	struct weft_offered *offered;

	weft_list_for_each_safe(offered, &endpoint->held, held_entry) {
		if (!weft_flow_takes_payloads(endpoint) || !fetch(offered))
			return;
		weft_list_remove(&offered->held_entry);
	}
}

void weft_unexpected_deliver(struct weft_unexpected *message, const struct weft_place *place)
{
	struct weft_envelope envelope = weft_unexpected_envelope(message);
	struct weft_offered *offered = offered_of(message);
	struct weft_offer offer;

	if (!is_offer(message)) {
		weft_receive_fill(place, &envelope, message + 1);
	} else if (offered->fetch) {
		offered->fetch->place = *place;
		return;
	} else if (offered->payload) {
		weft_receive_fill(place, &envelope, offered->payload);
	} else if (offered->epoch != envelope.peer->epoch) {
		weft_receive_complete(place, &envelope, -FI_ECONNRESET,
				      "the sender went before the message's payload was fetched");
	} else {
		load_offer(&offer, offered);
		weft_offer_accept(&envelope, &offer, place);
	}
	destroy(message);
}

void weft_unexpected_discard(struct weft_unexpected *message)
{
	struct weft_peer *peer = message->arrived.source;
	struct weft_offered *offered = offered_of(message);
	struct weft_offer offer;

	if (is_offer(message) && offered->fetch) {
		offered->fetch->discarded = true;
		return;
	}
	if (is_offer(message) && !offered->payload && offered->epoch == peer->epoch) {
		load_offer(&offer, offered);
		weft_outbox_send_word(peer, WEFT_FINISH, offer.id, WEFT_PACKET_PLAIN);
	}
	destroy(message);
}

bool weft_unexpected_fills(const struct weft_peer *peer, const struct weft_rx *rx)
{
	const struct weft_list *lists[] = { &peer->arrivals.copying, &peer->arrivals.streaming };
	const struct transfer *transfer;

	for (size_t i = 0; i < weft_array_size(lists); i++)
		weft_list_for_each(transfer, lists[i], pull.entry)
			if (transfer->place.receive &&
			    weft_rx_of(peer, transfer->envelope.kind) == rx)
				return true;
	return false;
}
