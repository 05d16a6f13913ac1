/* RMA and atomics in packets, at the target: checks requests, carries them out and answers. */
#ifndef WEFT_RMA_TARGET_H
#define WEFT_RMA_TARGET_H

#include "core/connection/operation.h"

int weft_target_on_request(struct weft_connection *connection, uint16_t kind, const void *packet,
			   size_t length);
/* Where the next WEFT_MORE belongs, while the lock is held; empty unless that is in a region. */
struct iovec weft_target_next_run(struct weft_connection *connection);
int weft_target_on_more(struct weft_connection *connection, uint16_t kind, const void *packet,
			size_t length);
/*
 * Carries out and completes an operation on its own endpoint. Returns false, having done nothing,
 * if the operation is to be refused or has to wait.
 */
bool weft_target_serve_own(struct weft_operation *operation);
/* For a peer whose link is ending. */
void weft_target_drop(struct weft_connection *connection);

#endif
