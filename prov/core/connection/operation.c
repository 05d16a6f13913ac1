/* The end of an operation's life. */
#include "core/connection/operation.h"

#include <stdlib.h>

static void join(char *copy, const struct weft_buffer *first, const struct weft_buffer *second)
{
	weft_buffer_gather(copy, first, 0, first->length);
	weft_buffer_gather(copy + first->length, second, 0, second->length);
}

/* The application may write such data until the trigger fires. */
static bool joins_late(const struct weft_operation *operation)
{
	return (operation->flags & (FI_TRIGGER | FI_INJECT)) == FI_TRIGGER;
}

/* Until a late join, the copy holds the two buffers in place of their data. */
bool weft_operation_join_body(struct weft_operation *operation, const struct weft_buffer *more)
{
	struct weft_buffer *body = &operation->body;
	size_t length = body->length + more->length;
	struct weft_buffer *copy = malloc(weft_max(length, 2 * sizeof(*copy)));

	if (!copy)
		return false;
	if (joins_late(operation)) {
		weft_buffer_assign(&copy[0], body);
		weft_buffer_assign(&copy[1], more);
	} else {
		join((char *)copy, body, more);
	}
	weft_buffer_set(body, copy, length);
	operation->marks.owns_body = true;
	return true;
}

void weft_operation_finish_join(struct weft_operation *operation)
{
	struct weft_buffer sources[2];

	if (!operation->marks.owns_body || !joins_late(operation))
		return;
	memcpy(sources, operation->body.parts[0].iov_base, sizeof(sources));
	join(operation->body.parts[0].iov_base, &sources[0], &sources[1]);
}

bool weft_operation_keep_body(struct weft_operation *operation)
{
	return operation->marks.owns_body || !operation->body.length ||
	       weft_operation_join_body(operation, &(struct weft_buffer){ 0 });
}

void weft_operation_set_unordered(struct weft_operation *operation, bool unordered)
{
	struct weft_connection *connection = operation->connection;

	connection->order.unordered += (int)unordered - (int)operation->marks.unordered;
	operation->marks.unordered = unordered;
	weft_connection_refresh(connection);
}

void weft_operation_set_waiting(struct weft_operation *operation, bool waiting)
{
	struct weft_tx *tx = operation->tx;

	tx->under_way += (int)!waiting - (int)operation->marks.counted;
	tx->endpoint->waiting_sends += (int)waiting - (int)operation->marks.waiting;
	operation->marks.counted = !waiting;
	operation->marks.waiting = waiting;
}

weft_inline void release(struct weft_operation *operation)
{
	if (weft_unlikely(operation->marks.unordered))
		weft_operation_set_unordered(operation, false);
	if (weft_unlikely(operation->marks.owns_body))
		free(operation->body.parts[0].iov_base);
	if (weft_unlikely(operation->marks.waiting)) {
		operation->tx->endpoint->waiting_sends--;
		operation->tx->endpoint->accounts[WEFT_ACCOUNT_SENDS].relieved = true;
	}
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

void weft_tx_fail(struct weft_tx *tx, uint64_t flags, void *context, int error, const char *why)
{
	struct fi_cq_tagged_entry entry = weft_tx_entry(flags, context);

	if (tx->cq)
		weft_cq_write_error(tx->cq, &entry, error, why);
	weft_counter_count(weft_tx_counter(tx, flags), true);
}

void weft_operation_fail(struct weft_operation *operation, int error, const char *why)
{
	weft_tx_fail(operation->tx, operation->flags, operation->context, error, why);
	release(operation);
}
