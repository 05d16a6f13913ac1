/* RMA and atomics in packets, at the initiator: sends requests and takes their answers. */
#ifndef WEFT_CORE_REQUEST_H
#define WEFT_CORE_REQUEST_H

#include "core/operation.h"

/*
 * Sends what the link has room for. Returns true once all has gone, and the operation, which
 * was on no list, awaits its answer.
 */
bool weft_request_send(struct weft_operation *operation);

int weft_request_on_ack(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);
int weft_request_on_result(struct weft_peer *peer, uint16_t kind, const void *packet,
			   size_t length);
int weft_request_on_refusal(struct weft_peer *peer, uint16_t kind, const void *packet,
			    size_t length);

#endif
