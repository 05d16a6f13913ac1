/* The receiver's side of a rendezvous. */
#include "core/pull.h"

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
	weft_outbox_send_word(pull->peer, WEFT_FINISH, pull->offer.id, WEFT_PACKET_PLAIN);
	pull->finish(pull, 0, NULL);
}

static void stream_the_rest(struct weft_pull *pull)
{
	struct weft_pull_request request = { pull->offer.id, pull->done,
					     pull->wanted - pull->done };

	weft_list_unlink(&pull->entry);
	weft_list_append(&pull->peer->pulls_streaming, &pull->entry);
	weft_outbox_send(pull->peer, WEFT_PULL, &request, sizeof(request), WEFT_PACKET_URGENT);
}

/* Copies the next run that is contiguous on both sides. */
static bool start_copy(struct weft_pull *pull)
{
	struct weft_link *link = pull->peer->link;
	const struct weft_offer_part *part = pull->offer.parts;
	struct iovec run = weft_buffer_run(&pull->target, pull->done);
	uint64_t offset = pull->done;

	if (!pull->offer.part_count || !link->transport->copy)
		return false;
	for (; offset >= part->length; part++)
		offset -= part->length;
	pull->copy.local = run.iov_base;
	pull->copy.length =
		weft_min(weft_min(run.iov_len, part->length - offset), pull->wanted - pull->done);
	pull->copy.remote = part->descriptor;
	pull->copy.offset = offset;
	pull->copy.to_peer = false;
	if (link->transport->copy(link, &pull->copy))
		return false;
	weft_domain_nudge(pull->peer->endpoint->domain);
	return true;
}

static void advance(struct weft_pull *pull)
{
	if (pull->done == pull->wanted)
		succeed(pull);
	else if (!start_copy(pull))
		stream_the_rest(pull);
}

static void copy_done(struct weft_copy *copy, bool copied)
{
	struct weft_pull *pull = weft_container_of(copy, struct weft_pull, copy);

	weft_count(&pull->peer->endpoint->domain->urgent_work);
	if (!copied) {
		stream_the_rest(pull);
		return;
	}
	pull->done += copy->length;
	pull->peer->endpoint->stats.copied_bytes += copy->length;
	advance(pull);
}

void weft_pull_start(struct weft_pull *pull)
{
	pull->done = 0;
	pull->copy.done = copy_done;
	weft_list_append(&pull->peer->pulls_copying, &pull->entry);
	advance(pull);
}

int weft_pull_on_data(struct weft_peer *peer, weft_unused uint16_t kind, const void *packet,
		      size_t length)
{
	struct weft_pull *pull = weft_list_first(&peer->pulls_streaming, struct weft_pull, entry);

	if (weft_list_empty(&peer->pulls_streaming) || length > pull->wanted - pull->done)
		return WEFT_MALFORMED;
	weft_buffer_scatter(&pull->target, pull->done, packet, length);
	pull->done += length;
	if (pull->done == pull->wanted)
		succeed(pull);
	return 0;
}

void weft_pull_fail_all(struct weft_peer *peer, int error, const char *why)
{
	struct weft_pull *pull;

	weft_list_splice(&peer->pulls_streaming, &peer->pulls_copying);
	weft_list_drain(pull, &peer->pulls_streaming, entry)
		pull->finish(pull, error, why);
}
