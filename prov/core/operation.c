/* The end of an operation's life. */
#include "core/operation.h"

#include <stdlib.h>

bool weft_operation_keep_body(struct weft_operation *operation)
{
	size_t length = operation->body.length;

	if (operation->owned || !length)
		return true;
	operation->owned = malloc(length);
	if (!operation->owned)
		return false;
	weft_buffer_gather(operation->owned, &operation->body, 0, length);
	weft_buffer_set(&operation->body, operation->owned, length);
	return true;
}

void weft_operation_set_loose(struct weft_operation *operation, bool loose)
{
	struct weft_peer *peer = operation->peer;

	peer->loose += (int)loose - (int)operation->loose;
	operation->loose = loose;
	weft_peer_refresh(peer);
}

weft_inline void release(struct weft_operation *operation)
{
	if (weft_unlikely(operation->loose))
		weft_operation_set_loose(operation, false);
	if (weft_unlikely(operation->owned))
		free(operation->owned);
	operation->tx->under_way -= operation->counted;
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
	struct fi_cq_tagged_entry entry = { .op_context = operation->context,
					    .flags = operation->flags & WEFT_TX_CLASS };

	if (tx->cq)
		weft_cq_write_error(tx->cq, &entry, error, why);
	weft_counter_count(weft_tx_counter(tx, operation->flags), true);
	release(operation);
}
