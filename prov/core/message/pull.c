/* The receiver's side of a rendezvous. */
#include "core/message/pull.h"

bool weft_offer_read(struct weft_offer *offer, const void *packet, size_t length)
{
	uint64_t total = 0;

	if (length < weft_offer_size(0) || length > sizeof(*offer))
		return false;
	memcpy(offer, packet, length);
	if (offer->part_count > WEFT_IOV_LIMIT || length != weft_offer_size(offer->part_count) ||
	    offer->length > WEFT_MESSAGE_LIMIT)
		return false;
	for (size_t i = 0; i < offer->part_count; i++) {
		if (offer->parts[i].length > WEFT_MESSAGE_LIMIT)
			return false;
		total += offer->parts[i].length;
	}
	return !offer->part_count || total == offer->length;
}

static void succeed(struct weft_pull *pull)
{
	weft_list_unlink(&pull->entry);
	weft_outbox_send_word(pull->peer, WEFT_FINISH, pull->offer.id,
			      pull->offer.ordered ? WEFT_PACKET_URGENT : WEFT_PACKET_PLAIN);
	pull->finish(pull, 0, NULL);
}

static void stream(struct weft_pull *pull)
{
	struct weft_pull_request request = { pull->offer.id, pull->wanted };

	weft_list_unlink(&pull->entry);
	weft_list_append(&pull->peer->arrivals.streaming, &pull->entry);
	weft_outbox_send(pull->peer, WEFT_PULL, &request, sizeof(request), WEFT_PACKET_URGENT);
}

static void end_copies(struct weft_pull *pull)
{
	if (pull->copy_failed) {
		stream(pull);
		return;
	}
	pull->peer->endpoint->stats.copied_bytes += pull->wanted;
	succeed(pull);
}

static void copy_done(struct weft_copy *copy, bool copied)
{
	struct weft_pull *pull = weft_container_of(copy, struct weft_run, copy)->pull;

	weft_count(&pull->peer->endpoint->domain->urgent_work);
	pull->copy_failed |= !copied;
	if (!--pull->copying)
		end_copies(pull);
}

/* Starts the run at `position`, and returns its length, or 0 if the transport refuses. */
static size_t start_run(struct weft_pull *pull, struct weft_run *run, size_t position)
{
	struct iovec local = weft_buffer_run(&pull->target, position);
	const struct weft_offer_part *part = pull->offer.parts;
	struct weft_link *link = pull->peer->link;
	uint64_t offset = position;

	if (!pull->offer.part_count || !link->transport->copy)
		return 0;
	for (; offset >= part->length; part++)
		offset -= part->length;
	run->pull = pull;
	run->copy = (struct weft_copy){
		.local = local.iov_base,
		.length = weft_min(weft_min(local.iov_len, part->length - offset),
				   pull->wanted - position),
		.remote = part->descriptor,
		.offset = offset,
		.alone = pull->peer->endpoint->domain->crowded,
		.done = copy_done,
	};
	return link->transport->copy(link, &run->copy) ? 0 : run->copy.length;
}

void weft_pull_start(struct weft_pull *pull)
{
	pull->streamed = 0;
	pull->copying = 0;
	pull->copy_failed = false;
	weft_list_append(&pull->peer->arrivals.copying, &pull->entry);
	for (size_t position = 0; position < pull->wanted && !pull->copy_failed;) {
		size_t length = start_run(pull, &pull->runs[pull->copying], position);

		pull->copy_failed = !length;
		pull->copying += !!length;
		position += length;
	}
	if (pull->copying)
		weft_domain_nudge(pull->peer->endpoint->domain);
	else
		end_copies(pull);
}

int weft_pull_on_data(struct weft_peer *peer, weft_unused uint16_t kind, const void *packet,
		      size_t length)
{
	struct weft_pull *pull =
		weft_list_first(&peer->arrivals.streaming, struct weft_pull, entry);

	if (weft_list_empty(&peer->arrivals.streaming) || length > pull->wanted - pull->streamed)
		return WEFT_MALFORMED;
	weft_buffer_scatter(&pull->target, pull->streamed, packet, length);
	pull->streamed += length;
	if (pull->streamed == pull->wanted)
		succeed(pull);
	return 0;
}

void weft_pull_fail_all(struct weft_peer *peer, int error, const char *why)
{
	struct weft_pull *pull;

	weft_list_splice(&peer->arrivals.streaming, &peer->arrivals.copying);
	weft_list_drain(pull, &peer->arrivals.streaming, entry)
		pull->finish(pull, error, why);
}
