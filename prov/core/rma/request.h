/* RMA and atomics in packets, at the initiator: sends requests and takes their answers. */
#ifndef WEFT_RMA_REQUEST_H
#define WEFT_RMA_REQUEST_H

#include "core/connection/operation.h"

/* Follows the last packet of a request that moves `bytes`. */
weft_inline void weft_request_await(struct weft_connection *connection,
				    struct weft_operation *operation, size_t bytes, bool fetches)
{
	weft_list_append(&connection->requests.awaiting, &operation->entry);
	connection->endpoint->stats.streamed_bytes += bytes;
	if (fetches)
		connection->order.fetching++;
}

/*
 * Sends what the link has room for. Returns true once all has gone, and the operation, which
 * was on no list, awaits its answer.
 */
bool weft_request_send(struct weft_operation *operation);

int weft_request_on_ack(struct weft_connection *connection, uint16_t kind, const void *packet,
			size_t length);
/* Where the next WEFT_RESULT belongs; empty if none is expected. */
struct iovec weft_request_next_run(struct weft_connection *connection);
int weft_request_on_result(struct weft_connection *connection, uint16_t kind, const void *packet,
			   size_t length);
int weft_request_on_refusal(struct weft_connection *connection, uint16_t kind, const void *packet,
			    size_t length);

#endif
