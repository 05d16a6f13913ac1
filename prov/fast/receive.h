/* Posts a receive for which no message waits, and gives short messages to the oldest receive. */
#ifndef WEFT_FAST_RECEIVE_H
#define WEFT_FAST_RECEIVE_H

#include "core/message/matcher.h"
#include "fast/fast.h"

/* Under the lock. `source` is FI_ADDR_UNSPEC, or an index into the AV of `rx`. */
weft_inline bool weft_fast_post_receive(struct weft_matcher *matcher, const struct weft_rx *rx,
					fi_addr_t source, struct weft_pattern pattern,
					struct iovec buffer, void *context, uint64_t flags)
{
	struct weft_match_queue *queue = weft_queue_of(matcher, flags & FI_TAGGED);
	struct weft_receive *receive;

	if (source != FI_ADDR_UNSPEC) {
		struct weft_connection *connection = weft_fast_route(rx->endpoint, source);

		if (weft_unlikely(!connection || !connection->link))
			return false;
		pattern.source = connection;
	}
	if (weft_unlikely(!WEFT_INLINE_PATHS || !weft_list_empty(&queue->arrived) ||
			  (flags & (FI_MULTI_RECV | FI_TRIGGER)) ||
			  matcher->domain->oversized_queues || !matcher->domain->receives.spare))
		return false;
	receive = weft_receive_new(matcher, pattern, context, flags);
	weft_buffer_set(&receive->buffer, buffer.iov_base, buffer.iov_len);
	weft_match_post_receive(queue, &receive->posted);
	return true;
}

/* The upcall `take`. */
unsigned weft_fast_take(struct weft_link *link, uint16_t kind, unsigned most);

#endif
