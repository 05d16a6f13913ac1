/* The application's side of matching: posting, peek, claim and cancel. */
#ifndef WEFT_MESSAGE_MATCHER_H
#define WEFT_MESSAGE_MATCHER_H

#include "core/connection/flow.h"
#include "core/message/unexpected.h"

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
		receive->posted.context = context;
		receive->flags = flags;
	}
	return receive;
}

/* Whether the application has left so many completions unread that it may post no receive. */
weft_inline bool weft_matcher_is_blocked(const struct weft_matcher *matcher)
{
	const struct weft_rx *rx = matcher->default_rx;

	return rx && rx->cq &&
	       (rx->cq->error_count >= rx->cq->backlog_limit || weft_flow_queue_is_full(rx));
}

void weft_matcher_post(struct weft_matcher *matcher, struct weft_receive *receive);

/* FI_PEEK, alone or with FI_CLAIM or FI_DISCARD. */
void weft_matcher_peek(struct weft_matcher *matcher, const struct weft_pattern *pattern,
		       void *context, uint64_t flags);
/* FI_CLAIM, alone or with FI_DISCARD. Takes the receive, even if it returns -FI_EINVAL. */
int weft_matcher_receive_claimed(struct weft_matcher *matcher, struct weft_receive *receive);
bool weft_matcher_cancel(struct weft_matcher *matcher, void *context);

#endif
