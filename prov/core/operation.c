/* The end of an operation's life. */
#include "core/operation.h"

#include <stdlib.h>

bool weft_operation_join_body(struct weft_operation *operation, const struct weft_buffer *more)
{
	struct weft_buffer *body = &operation->body;
	size_t length = body->length + more->length;
	char *copy = malloc(weft_max(length, 1));

	if (!copy)
		return false;
	weft_buffer_gather(copy, body, 0, body->length);
	weft_buffer_gather(copy + body->length, more, 0, more->length);
	weft_buffer_set(body, copy, length);
	operation->marks.owns_body = true;
	return true;
}

bool weft_operation_keep_body(struct weft_operation *operation)
{
	return operation->marks.owns_body || !operation->body.length ||
	       weft_operation_join_body(operation, &(struct weft_buffer){ 0 });
}

void weft_operation_set_loose(struct weft_operation *operation, bool loose)
{
	struct weft_peer *peer = operation->peer;

	peer->loose += (int)loose - (int)operation->marks.loose;
	operation->marks.loose = loose;
	weft_peer_refresh(peer);
}

weft_inline void release(struct weft_operation *operation)
{
	if (weft_unlikely(operation->marks.loose))
		weft_operation_set_loose(operation, false);
	if (weft_unlikely(operation->marks.owns_body))
		free(operation->body.parts[0].iov_base);
	operation->tx->under_way -= operation->marks.counted;
	weft_pool_put(&operation->tx->domain->operations, operation);
}

void weft_operation_free(struct weft_operation *operation)
{
	release(operation);
}

void weft_operation_succeed(struct weft_operation *operation)
{
	weft_tx_succeed(operation->tx, operation->flags, operation->context);
	release(operation);
}

void weft_operation_fail(struct weft_operation *operation, int error, const char *why)
{
	struct weft_tx *tx = operation->tx;
	struct fi_cq_tagged_entry entry = weft_tx_entry(operation->flags, operation->context);

	if (tx->cq)
		weft_cq_write_error(tx->cq, &entry, error, why);
	weft_counter_count(weft_tx_counter(tx, operation->flags), true);
	release(operation);
}
