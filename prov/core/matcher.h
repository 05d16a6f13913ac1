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

void weft_matcher_post_slowly(struct weft_matcher *matcher, struct weft_receive *receive);

weft_inline void weft_matcher_post(struct weft_matcher *matcher, struct weft_receive *receive,
				   uint64_t flags, const struct weft_peer *source)
{
	struct weft_match_queue *queue = weft_queue_of(matcher, flags & FI_TAGGED);

	if (weft_likely(weft_list_empty(&queue->arrived) && !(flags & FI_MULTI_RECV) &&
			(!source || source->link) && !matcher->domain->throttling))
		weft_match_post_receive(queue, &receive->posted);
	else
		weft_matcher_post_slowly(matcher, receive);
}

/* FI_PEEK, alone or with FI_CLAIM or FI_DISCARD. */
void weft_matcher_peek(struct weft_matcher *matcher, const struct weft_pattern *pattern,
		       void *context, uint64_t flags);
/* FI_CLAIM, alone or with FI_DISCARD. Takes the receive, even if it returns -FI_EINVAL. */
int weft_matcher_receive_claimed(struct weft_matcher *matcher, struct weft_receive *receive);
bool weft_matcher_cancel(struct weft_matcher *matcher, void *context);

int weft_matcher_take_slowly(const struct weft_envelope *envelope, struct weft_posted *posted,
			     const void *payload);
int weft_matcher_on_offer(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);

weft_inline int weft_matcher_on_message(struct weft_peer *peer, uint16_t kind, const void *packet,
					size_t length)
{
	const struct weft_message_header *header = packet;
	struct weft_rx *rx = weft_rx_of(peer, kind);
	struct weft_match_queue *queue = weft_queue_of(rx->matcher, kind & WEFT_KIND_TAGGED);
	struct weft_receive *receive;
	struct weft_posted *posted;
	uint64_t tag;

	if (weft_unlikely(length < sizeof(*header)))
		return WEFT_MALFORMED;
	length -= sizeof(*header);
	tag = header->tag;
	posted = weft_match_find_receive(queue, tag, peer);
	receive = weft_container_of(posted, struct weft_receive, posted);
	if (weft_unlikely(!posted || (receive->flags & (FI_MULTI_RECV | WEFT_COUNTED_APART)) ||
			  length > receive->buffer.parts[0].iov_len ||
			  (rx->source_caps && peer->index == FI_ADDR_NOTAVAIL)))
		return weft_matcher_take_slowly(
			&(struct weft_envelope){ peer, tag, header->data, length, kind }, posted,
			header + 1);

	weft_copy_bytes(receive->buffer.parts[0].iov_base, header + 1, length);
	if (weft_likely(((receive->flags | rx->forced_flags) & FI_COMPLETION) && rx->cq))
		weft_cq_write(rx->cq,
			      (struct fi_cq_tagged_entry){
				      receive->context, weft_receive_flags(kind), length,
				      receive->buffer.parts[0].iov_base, header->data, tag },
			      rx->source_caps ? peer->index : FI_ADDR_NOTAVAIL);
	weft_counter_count(rx->receive_counter, false);
	weft_match_remove_receive(queue, posted);
	weft_pool_put(&rx->matcher->domain->receives, receive);
	return 0;
}

#endif
