/* Chooses how an RMA or atomic operation moves: by mapping, by the transport's copy, or in packets.
 */
#ifndef WEFT_CORE_RMA_H
#define WEFT_CORE_RMA_H

#include "core/operation.h"

/* Returns false if it must be tried again. Otherwise the operation, on no list, has been taken. */
bool weft_rma_start(struct weft_operation *operation);

int weft_rma_on_grant(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);

#endif
