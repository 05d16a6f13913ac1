/* Where messages and receives meet: posting, arrival, peek, claim and cancel. */
#ifndef WEFT_CORE_MATCHER_H
#define WEFT_CORE_MATCHER_H

#include "core/flow.h"
#include "core/unexpected.h"

void weft_matcher_init(struct weft_matcher *matcher, struct weft_domain *domain);
/* Drops the messages that came to `endpoint`. */
void weft_matcher_purge(struct weft_matcher *matcher, const struct weft_endpoint *endpoint);
/* Drops the posted receives without a completion. The messages have been purged. */
void weft_matcher_destroy(struct weft_matcher *matcher);

/* Returns NULL when memory is out. The caller fills in `buffer`. */
weft_inline struct weft_receive *weft_receive_new(struct weft_matcher *matcher,
						  struct weft_pattern pattern, void *context,
						  uint64_t flags)
{
	struct weft_receive *receive = weft_pool_get(&matcher->domain->receives);

	if (weft_likely(receive)) {
		receive->posted.pattern = pattern;
		receive->context = context;
		receive->flags = flags;
	}
	return receive;
}

/* Whether posting comes down to weft_match_post_receive. */
weft_inline bool weft_matcher_is_plain(struct weft_matcher *matcher, uint64_t flags,
				       const struct weft_peer *source)
{
	return weft_list_empty(&weft_queue_of(matcher, flags & FI_TAGGED)->arrived) &&
	       !(flags & (FI_MULTI_RECV | FI_TRIGGER)) && (!source || source->link) &&
	       !matcher->domain->throttling;
}

void weft_matcher_post(struct weft_matcher *matcher, struct weft_receive *receive);

/* FI_PEEK, alone or with FI_CLAIM or FI_DISCARD. */
void weft_matcher_peek(struct weft_matcher *matcher, const struct weft_pattern *pattern,
		       void *context, uint64_t flags);
/* FI_CLAIM, alone or with FI_DISCARD. Takes the receive, even if it returns -FI_EINVAL. */
int weft_matcher_receive_claimed(struct weft_matcher *matcher, struct weft_receive *receive);
bool weft_matcher_cancel(struct weft_matcher *matcher, void *context);

/* Returns false if no receive takes the message. */
bool weft_matcher_find_place(const struct weft_envelope *envelope, struct weft_place *place);
/* Delivers or queues a whole message, and acknowledges it. */
int weft_matcher_arrive(const struct weft_envelope *envelope, const void *payload);

weft_inline void weft_matcher_acknowledge(const struct weft_envelope *envelope)
{
	if (envelope->kind & WEFT_KIND_WANTS_ACK) {
		weft_count(&envelope->peer->endpoint->domain->urgent_work);
		weft_outbox_owe_ack(envelope->peer);
	}
}

int weft_matcher_on_message(struct weft_peer *peer, uint16_t kind, const void *packet,
			    size_t length);
int weft_matcher_on_offer(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);

/*
 * A message of up to `limit` bytes for the oldest receive of the first context, with a plain
 * completion. Returns false, having done nothing, in every other case.
 */
weft_inline bool weft_matcher_take_at_once(struct weft_peer *peer, uint16_t kind,
					   const struct weft_message_header *header, size_t size,
					   size_t limit)
{
	struct weft_matcher *matcher = peer->matcher;
	struct weft_match_queue *queue = weft_queue_of(matcher, kind & WEFT_KIND_TAGGED);
	struct weft_receive *receive =
		weft_list_first(&queue->posted, struct weft_receive, posted.entry);
	size_t length = size - sizeof(*header);
	struct weft_rx *rx = peer->rx;
	uint64_t tag;

	if (weft_unlikely(length > limit))
		return false;
	tag = header->tag;
	if (weft_unlikely(!weft_match_first_takes(queue, tag, peer) ||
			  (receive->flags & (FI_MULTI_RECV | WEFT_COUNTED_APART)) ||
			  length > receive->buffer.parts[0].iov_len ||
			  (rx->source_caps && peer->index == FI_ADDR_NOTAVAIL) ||
			  rx->receive_counter || !rx->cq || !weft_cq_is_plain(rx->cq)))
		return false;
	weft_copy_bytes(receive->buffer.parts[0].iov_base, header + 1, length);
	if (weft_likely((receive->flags | rx->forced_flags) & FI_COMPLETION))
		weft_cq_append(rx->cq,
			       (struct fi_cq_tagged_entry){
				       receive->context, weft_receive_flags(kind), length,
				       receive->buffer.parts[0].iov_base,
				       kind & WEFT_KIND_HAS_DATA ? header->data : 0, tag },
			       rx->source_caps ? peer->index : FI_ADDR_NOTAVAIL);
	weft_list_unlink(&receive->posted.entry);
	weft_pool_put(&matcher->domain->receives, receive);
	return true;
}

#endif
