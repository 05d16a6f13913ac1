/* Completion of receives, truncated, failed and multi-receive ones included. */
#include "core/message/receive.h"

#include "core/connection/flow.h"

#include <rdma/fi_errno.h>

weft_inline void unpost(struct weft_matcher *matcher, struct weft_receive *receive)
{
	weft_match_remove_receive(weft_queue_of(matcher, receive->flags & FI_TAGGED),
				  &receive->posted);
}

bool weft_receive_place(struct weft_matcher *matcher, struct weft_receive *receive, size_t length,
			struct weft_place *place)
{
	size_t room;

	place->receive = receive;
	if (!(receive->flags & FI_MULTI_RECV)) {
		weft_buffer_assign(&place->buffer, &receive->buffer);
		unpost(matcher, receive);
		return true;
	}
	room = receive->buffer.length - receive->used;
	length = weft_min(length, room);
	weft_buffer_set(&place->buffer, (char *)receive->buffer.parts[0].iov_base + receive->used,
			length);
	receive->used += length;
	receive->filling++;
	receive->retired = room - length < weft_max(matcher->least_multi_receive, 1);
	if (receive->retired)
		unpost(matcher, receive);
	return receive->retired;
}

weft_inline void write_success(struct weft_rx *rx, struct weft_connection *connection,
			       const struct fi_cq_tagged_entry *entry)
{
	fi_addr_t source = rx->source_caps ? weft_connection_source(connection) : FI_ADDR_NOTAVAIL;
	struct weft_cq_error *error;

	if (source != FI_ADDR_NOTAVAIL || !(rx->source_caps & FI_SOURCE_ERR)) {
		weft_cq_write(rx->cq, *entry, source);
		return;
	}
	error = weft_cq_write_error(rx->cq, entry, -FI_EADDRNOTAVAIL,
				    "the sender is not in the AV");
	if (error)
		error->address_size = rx->endpoint->export_address(
			rx->endpoint->domain, &connection->address, &error->address);
}

void weft_receive_report(const struct weft_envelope *envelope, void *context, uint64_t flags)
{
	struct weft_rx *rx = weft_rx_of(envelope->connection, envelope->kind);
	struct fi_cq_tagged_entry entry = weft_receive_entry(envelope, context, NULL);

	/* A peek is of no use without its answer, whatever the flags say. */
	if (rx->cq && ((flags | rx->forced_flags) & (FI_COMPLETION | FI_PEEK)))
		write_success(rx, envelope->connection, &entry);
}

static struct weft_counter *counter_of(const struct weft_rx *rx, const struct weft_receive *receive)
{
	if (receive->flags & WEFT_COUNTED_APART)
		return receive->counter;
	return rx ? rx->receive_counter : NULL;
}

void weft_receive_fail(struct weft_matcher *matcher, struct weft_receive *receive, int error,
		       const char *why)
{
	struct weft_rx *rx = matcher->default_rx;
	struct fi_cq_tagged_entry entry = {
		.op_context = receive->posted.context,
		.flags = FI_RECV | (receive->flags & (FI_MSG | FI_TAGGED | FI_MULTI_RECV)),
		.tag = receive->posted.pattern.tag,
	};

	if (rx && rx->cq)
		weft_cq_write_error(rx->cq, &entry, error, why);
	weft_counter_count(counter_of(rx, receive), true);
	weft_pool_put(&matcher->domain->receives, receive);
}

void weft_receive_complete(const struct weft_place *place, const struct weft_envelope *envelope,
			   int error, const char *why)
{
	struct weft_rx *rx = weft_rx_of(envelope->connection, envelope->kind);
	struct weft_receive *receive = place->receive;
	struct fi_cq_tagged_entry entry = weft_receive_entry(envelope, receive->posted.context,
							     place->buffer.parts[0].iov_base);
	bool multi = receive->flags & FI_MULTI_RECV;
	bool last = !multi || (!--receive->filling && receive->retired);
	bool aborted = multi && last && receive->retire_error;
	uint64_t forced = receive->flags & WEFT_COUNTED_APART ? 0 : rx->forced_flags;
	size_t excess = 0;

	if (multi && last && !aborted)
		entry.flags |= FI_MULTI_RECV;
	if (error) {
		entry.len = 0;
	} else if (envelope->length > place->buffer.length) {
		entry.len = place->buffer.length;
		excess = envelope->length - entry.len;
		error = -FI_ETRUNC;
		why = "the message is longer than the receive buffer";
	}

	if (rx->cq && error) {
		struct weft_cq_error *written = weft_cq_write_error(rx->cq, &entry, error, why);

		if (written)
			written->excess = excess;
	} else if (rx->cq && ((receive->flags | forced) & FI_COMPLETION)) {
		write_success(rx, envelope->connection, &entry);
	} else if (rx->cq && (entry.flags & FI_MULTI_RECV)) {
		weft_cq_write(rx->cq,
			      (struct fi_cq_tagged_entry){ .op_context = receive->posted.context,
							   .flags = FI_MULTI_RECV },
			      FI_ADDR_NOTAVAIL);
	}
	weft_counter_count(counter_of(rx, receive), error);
	if (multi)
		weft_flow_after_event(envelope->connection, rx);

	if (aborted)
		weft_receive_fail(rx->matcher, receive, receive->retire_error, receive->retire_why);
	else if (last)
		weft_pool_put(&rx->endpoint->domain->receives, receive);
}

void weft_receive_fill(const struct weft_place *place, const struct weft_envelope *envelope,
		       const void *payload)
{
	weft_buffer_scatter(&place->buffer, 0, payload,
			    weft_min(envelope->length, place->buffer.length));
	weft_receive_complete(place, envelope, 0, NULL);
}

void weft_receive_abort(struct weft_matcher *matcher, struct weft_receive *receive, int error,
			const char *why)
{
	unpost(matcher, receive);
	if (!(receive->flags & FI_MULTI_RECV) || !receive->filling) {
		weft_receive_fail(matcher, receive, error, why);
		return;
	}
	/* The buffer goes back only after the last transfer into it. */
	receive->retired = true;
	receive->retire_error = error;
	receive->retire_why = why;
}

struct weft_receive *weft_receive_find(struct weft_matcher *matcher,
				       bool (*visit)(struct weft_receive *receive, const void *key),
				       const void *key)
{
	struct weft_list *lists[] = { &matcher->queues[0].hashed, &matcher->queues[0].posted,
				      &matcher->queues[1].hashed, &matcher->queues[1].posted };
	struct weft_receive *receive;

	for (size_t i = 0; i < weft_array_size(lists); i++)
		weft_list_for_each_safe(receive, lists[i], posted.entry)
			if (visit(receive, key))
				return receive;
	return NULL;
}

struct weft_receive *weft_receive_find_named(struct weft_matcher *matcher,
					     enum weft_posted_name name, const void *value)
{
	struct weft_posted *posted = weft_match_find_named(&matcher->queues[0], name, value);

	if (!posted)
		posted = weft_match_find_named(&matcher->queues[1], name, value);
	return posted ? weft_container_of(posted, struct weft_receive, posted) : NULL;
}

static bool cancel(struct weft_receive *receive, const void *matcher)
{
	weft_receive_abort((struct weft_matcher *)matcher, receive, -FI_ECANCELED, NULL);
	return false;
}

void weft_receive_cancel_all(struct weft_matcher *matcher)
{
	weft_receive_find(matcher, cancel, matcher);
}

void weft_receive_abort_directed(struct weft_connection *connection, int error, const char *why)
{
	for (size_t i = 0; i < connection->endpoint->rx_count; i++) {
		struct weft_matcher *matcher = connection->endpoint->rx[i].matcher;
		struct weft_receive *receive;

		while ((receive = weft_receive_find_named(matcher, WEFT_BY_SOURCE, connection)))
			weft_receive_abort(matcher, receive, error, why);
	}
}
