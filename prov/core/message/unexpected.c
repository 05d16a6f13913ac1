/* Storage of unmatched messages, counted against the endpoint's bound. */
#include "core/message/unexpected.h"

#include "base/log.h"
#include "base/settings.h"
#include "core/connection/flow.h"

#include <stdlib.h>

/* The allocator's header, and the match queue's index. */
#define OVERHEAD 80

/* The payload of a rendezvous on its way into a receive, or into memory of our own while it is
 * unmatched. */
struct transfer {
	struct weft_pull pull;
	struct weft_envelope envelope;
	struct weft_place place;         /* `receive` is NULL until it is matched */
	struct weft_unexpected *message; /* that it is fetched for, if any */
	bool discarded;
};

struct weft_stored_rts {
	struct weft_list unfetched_entry;
	struct transfer *fetch; /* while the payload is being fetched */
	char *payload;          /* once it has been */
	uint32_t epoch;         /* of the peer that sent the RTS */
	_Alignas(uint64_t) char rts[];
};

static bool is_rts(const struct weft_unexpected *message)
{
	return (message->kind & WEFT_KIND_MASK) == WEFT_RTS;
}

static struct weft_stored_rts *stored_rts_of(struct weft_unexpected *message)
{
	return (struct weft_stored_rts *)(message + 1);
}

static size_t part_count_of(const struct weft_stored_rts *stored)
{
	uint32_t count;

	memcpy(&count, stored->rts + offsetof(struct weft_rts, part_count), sizeof(count));
	return count;
}

static void load_rts(struct weft_rts *rts, const struct weft_stored_rts *stored)
{
	memcpy(rts, stored->rts, weft_rts_size(part_count_of(stored)));
}

static size_t footprint(struct weft_unexpected *message)
{
	const struct weft_stored_rts *stored = stored_rts_of(message);

	if (!is_rts(message))
		return OVERHEAD + sizeof(*message) + message->length;
	return OVERHEAD + sizeof(*message) + sizeof(*stored) +
	       weft_rts_size(part_count_of(stored)) + (stored->payload ? message->length : 0);
}

static struct weft_unexpected *allocate(const struct weft_envelope *envelope, size_t extra)
{
	struct weft_unexpected *message = malloc(sizeof(*message) + extra);

	if (!message)
		return NULL;
	message->arrived.tag = envelope->tag;
	message->arrived.source = envelope->connection;
	message->data = envelope->data;
	message->length = envelope->length;
	message->kind = envelope->kind;
	return message;
}

static void enqueue(struct weft_unexpected *message)
{
	struct weft_connection *connection = message->arrived.source;
	struct weft_matcher *matcher = weft_rx_of(connection, message->kind)->matcher;

	connection->references++;
	weft_flow_charge(connection, footprint(message));
	weft_match_add_message(weft_queue_of(matcher, message->kind & WEFT_KIND_TAGGED),
			       &message->arrived);
}

static void destroy(struct weft_unexpected *message)
{
	struct weft_connection *connection = message->arrived.source;

	weft_flow_refund(connection, footprint(message));
	if (is_rts(message)) {
		weft_list_unlink(&stored_rts_of(message)->unfetched_entry);
		free(stored_rts_of(message)->payload);
	}
	free(message);
	weft_unexpected_fetch_small(connection->endpoint);
	connection->references--;
	weft_connection_release(connection);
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

int weft_unexpected_add_rts(const struct weft_envelope *envelope, const struct weft_rts *rts)
{
	struct weft_endpoint *endpoint = envelope->connection->endpoint;
	size_t size = weft_rts_size(rts->part_count);
	struct weft_unexpected *message = allocate(envelope, sizeof(struct weft_stored_rts) + size);
	struct weft_stored_rts *stored;

	if (!message)
		return -FI_ENOMEM;
	stored = stored_rts_of(message);
	*stored = (struct weft_stored_rts){ .epoch = envelope->connection->epoch };
	memcpy(stored->rts, rts, size);
	weft_list_init(&stored->unfetched_entry);
	enqueue(message);
	if (rts->small && rts->length <= WEFT_EAGER_LIMIT) {
		weft_list_append(&endpoint->unfetched, &stored->unfetched_entry);
		weft_unexpected_fetch_small(endpoint);
	}
	return 0;
}

static void finish_accepted(struct weft_pull *pull, int error, const char *why)
{
	struct transfer *transfer = weft_container_of(pull, struct transfer, pull);

	weft_receive_complete(&transfer->place, &transfer->envelope, error, why);
	free(transfer);
}

void weft_rts_accept(const struct weft_envelope *envelope, const struct weft_rts *rts,
		     const struct weft_place *place)
{
	struct transfer *transfer = malloc(sizeof(*transfer));

	if (!transfer) {
		weft_receive_complete(place, envelope, -FI_ENOMEM, weft_errno_text(ENOMEM));
		weft_connection_break(envelope->connection, -FI_ENOMEM, weft_errno_text(ENOMEM));
		return;
	}
	transfer->envelope = *envelope;
	transfer->place = *place;
	transfer->pull.connection = envelope->connection;
	transfer->pull.target = place->buffer;
	transfer->pull.wanted = weft_min(envelope->length, place->buffer.length);
	transfer->pull.finish = finish_accepted;
	memcpy(&transfer->pull.rts, rts, weft_rts_size(rts->part_count));
	weft_pull_start(&transfer->pull);
}

static void drop_payload(struct weft_unexpected *message)
{
	struct weft_connection *connection = message->arrived.source;

	free(stored_rts_of(message)->payload);
	stored_rts_of(message)->payload = NULL;
	weft_flow_refund(connection, message->length);
}

static void finish_fetch(struct weft_pull *pull, int error, weft_unused const char *why)
{
	struct transfer *transfer = weft_container_of(pull, struct transfer, pull);
	struct weft_unexpected *message = transfer->message;

	stored_rts_of(message)->fetch = NULL;
	/* Only the loss of the link fails a pull, and the RTS's epoch then tells of it. */
	if (error)
		drop_payload(message);
	if (transfer->place.receive)
		weft_unexpected_deliver(message, &transfer->place);
	else if (transfer->discarded)
		destroy(message);
	free(transfer);
}

static bool fetch(struct weft_stored_rts *stored)
{
	struct weft_unexpected *message = (struct weft_unexpected *)stored - 1;
	struct weft_connection *connection = message->arrived.source;
	struct transfer *transfer;

	if (stored->epoch != connection->epoch)
		return true;
	transfer = calloc(1, sizeof(*transfer));
	stored->payload = transfer ? malloc(weft_max(message->length, 1)) : NULL;
	if (!stored->payload) {
		free(transfer);
		return false;
	}
	weft_flow_charge(connection, message->length);
	stored->fetch = transfer;
	transfer->message = message;
	transfer->envelope = weft_unexpected_envelope(message);
	transfer->pull.connection = connection;
	transfer->pull.wanted = message->length;
	transfer->pull.finish = finish_fetch;
	weft_buffer_set(&transfer->pull.target, stored->payload, message->length);
	load_rts(&transfer->pull.rts, stored);
	weft_pull_start(&transfer->pull);
	return true;
}

void weft_unexpected_fetch_small(struct weft_endpoint *endpoint)
{
	struct weft_stored_rts *stored;

	weft_list_for_each_safe(stored, &endpoint->unfetched, unfetched_entry) {
		if (!weft_flow_takes_payloads(endpoint) || !fetch(stored))
			return;
		weft_list_remove(&stored->unfetched_entry);
	}
}

void weft_unexpected_deliver(struct weft_unexpected *message, const struct weft_place *place)
{
	struct weft_envelope envelope = weft_unexpected_envelope(message);
	struct weft_stored_rts *stored = stored_rts_of(message);
	struct weft_rts rts;

	if (!is_rts(message)) {
		weft_receive_fill(place, &envelope, message + 1);
	} else if (stored->fetch) {
		stored->fetch->place = *place;
		return;
	} else if (stored->payload) {
		weft_receive_fill(place, &envelope, stored->payload);
	} else if (stored->epoch != envelope.connection->epoch) {
		weft_receive_complete(place, &envelope, -FI_ECONNRESET,
				      "the sender went before the message's payload was fetched");
	} else {
		load_rts(&rts, stored);
		weft_rts_accept(&envelope, &rts, place);
	}
	destroy(message);
}

void weft_unexpected_discard(struct weft_unexpected *message)
{
	struct weft_connection *connection = message->arrived.source;
	struct weft_stored_rts *stored = stored_rts_of(message);
	struct weft_rts rts;

	if (is_rts(message) && stored->fetch) {
		stored->fetch->discarded = true;
		return;
	}
	if (is_rts(message) && !stored->payload && stored->epoch == connection->epoch) {
		load_rts(&rts, stored);
		weft_outbox_send_word(connection, WEFT_FIN, rts.id, WEFT_PACKET_ORDINARY);
	}
	destroy(message);
}

bool weft_unexpected_fills(const struct weft_connection *connection, const struct weft_rx *rx)
{
	const struct weft_list *lists[] = { &connection->arrivals.copying,
					    &connection->arrivals.streaming };
	const struct transfer *transfer;

	for (size_t i = 0; i < weft_array_size(lists); i++)
		weft_list_for_each(transfer, lists[i], pull.entry)
			if (transfer->place.receive &&
			    weft_rx_of(connection, transfer->envelope.kind) == rx)
				return true;
	return false;
}
