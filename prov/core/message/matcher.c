/* Gives a new receive the messages that are waiting for it, or leaves it posted. */
#include "core/message/matcher.h"

#include "base/log.h"

#define DEFAULT_LEAST_MULTI_RECEIVE 64

void weft_matcher_init(struct weft_matcher *matcher, struct weft_domain *domain)
{
	*matcher = (struct weft_matcher){ .domain = domain,
					  .least_multi_receive = DEFAULT_LEAST_MULTI_RECEIVE };
	weft_match_init(&matcher->queues[0]);
	weft_match_init(&matcher->queues[1]);
	weft_hash_init(&matcher->claimed);
}

static struct weft_unexpected *message_of(struct weft_arrived *arrived)
{
	return weft_container_of(arrived, struct weft_unexpected, arrived);
}

static bool came_to(const struct weft_unexpected *message, const struct weft_endpoint *endpoint)
{
	return weft_unexpected_envelope(message).connection->endpoint == endpoint;
}

void weft_matcher_purge(struct weft_matcher *matcher, const struct weft_endpoint *endpoint)
{
	struct weft_unexpected *message;

	for (size_t i = 0; i < weft_array_size(matcher->queues); i++) {
		weft_list_for_each_safe(message, &matcher->queues[i].arrived, arrived.entry) {
			if (!came_to(message, endpoint))
				continue;
			weft_match_remove_message(&matcher->queues[i], &message->arrived);
			weft_unexpected_discard(message);
		}
	}
	for (size_t i = 0; i <= matcher->claimed.mask; i++) {
		weft_list_for_each_safe(message, &matcher->claimed.buckets[i], claim.chain) {
			if (!came_to(message, endpoint))
				continue;
			weft_hash_remove(&matcher->claimed, &message->claim);
			weft_unexpected_discard(message);
		}
	}
}

void weft_matcher_destroy(struct weft_matcher *matcher)
{
	matcher->default_rx = NULL;
	weft_receive_cancel_all(matcher);
	weft_match_destroy(&matcher->queues[0]);
	weft_match_destroy(&matcher->queues[1]);
	weft_hash_destroy(&matcher->claimed);
}

/* A receive from one peer depends on it, so it needs a link that would tell of the peer's death. */
static void watch_source(struct weft_matcher *matcher, struct weft_receive *receive)
{
	struct weft_connection *connection =
		(struct weft_connection *)receive->posted.pattern.source;

	if (!connection || connection->state > WEFT_FAILED ||
	    connection->failure.error == -FI_ESHUTDOWN)
		return;
	if (weft_connection_may_connect(connection))
		weft_connection_open_link(connection);
	else
		weft_receive_abort(matcher, receive, connection->failure.error,
				   connection->failure.why);
}

void weft_matcher_post(struct weft_matcher *matcher, struct weft_receive *receive)
{
	struct weft_match_queue *queue = weft_queue_of(matcher, receive->flags & FI_TAGGED);
	bool posted = true;

	receive->used = 0;
	receive->filling = 0;
	receive->retire_error = 0;
	weft_match_post_receive(queue, &receive->posted);
	while (posted) {
		struct weft_arrived *arrived =
			weft_match_find_message(queue, &receive->posted.pattern);
		struct weft_place place;

		if (!arrived) {
			watch_source(matcher, receive);
			break;
		}
		weft_match_remove_message(queue, arrived);
		posted = !weft_receive_place(matcher, receive, message_of(arrived)->length, &place);
		weft_unexpected_deliver(message_of(arrived), &place);
	}
}

static void report_miss(struct weft_matcher *matcher, const struct weft_pattern *pattern,
			void *context)
{
	struct fi_cq_tagged_entry entry = { .op_context = context,
					    .flags = FI_RECV | FI_TAGGED,
					    .tag = pattern->tag };

	matcher->peek_missed = true;
	if (matcher->default_rx && matcher->default_rx->cq)
		weft_cq_write_error(matcher->default_rx->cq, &entry, -FI_ENOMSG,
				    "no message matches");
}

void weft_matcher_peek(struct weft_matcher *matcher, const struct weft_pattern *pattern,
		       void *context, uint64_t flags)
{
	struct weft_match_queue *queue = weft_queue_of(matcher, true);
	struct weft_arrived *arrived = weft_match_find_message(queue, pattern);

	if (arrived) {
		struct weft_unexpected *message = message_of(arrived);
		struct weft_envelope envelope = weft_unexpected_envelope(message);

		weft_receive_report(&envelope, context, flags);
		if (flags & (FI_CLAIM | FI_DISCARD))
			weft_match_remove_message(queue, arrived);
		if (flags & FI_DISCARD)
			weft_unexpected_discard(message);
		else if (flags & FI_CLAIM)
			weft_hash_insert(&matcher->claimed, &message->claim,
					 weft_hash_pointer(context));
	} else {
		report_miss(matcher, pattern, context);
	}
}

static struct weft_unexpected *take_claimed(struct weft_matcher *matcher, const void *context)
{
	struct weft_hash_node *claim =
		weft_hash_find(&matcher->claimed, weft_hash_pointer(context), NULL);

	if (!claim)
		return NULL;
	weft_hash_remove(&matcher->claimed, claim);
	return weft_container_of(claim, struct weft_unexpected, claim);
}

int weft_matcher_receive_claimed(struct weft_matcher *matcher, struct weft_receive *receive)
{
	struct weft_unexpected *message = take_claimed(matcher, receive->posted.context);

	if (!message) {
		weft_warn("FI_CLAIM names a context that has claimed no message");
		weft_pool_put(&matcher->domain->receives, receive);
		return -FI_EINVAL;
	}
	if (receive->flags & FI_DISCARD) {
		struct weft_envelope envelope = weft_unexpected_envelope(message);

		weft_receive_report(&envelope, receive->posted.context, receive->flags);
		weft_pool_put(&matcher->domain->receives, receive);
		weft_unexpected_discard(message);
	} else {
		weft_unexpected_deliver(message, &(struct weft_place){ receive, receive->buffer });
	}
	return 0;
}

bool weft_matcher_cancel(struct weft_matcher *matcher, void *context)
{
	struct weft_receive *receive = weft_receive_find_named(matcher, WEFT_BY_CONTEXT, context);

	if (receive)
		weft_receive_abort(matcher, receive, -FI_ECANCELED, "the receive was cancelled");
	return receive;
}
