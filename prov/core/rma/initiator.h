/* Chooses how RMA and atomics move: by mapping, by the transport's copy, or in packets. */
#ifndef WEFT_RMA_INITIATOR_H
#define WEFT_RMA_INITIATOR_H

#include "core/connection/operation.h"

/* Returns false if it must be tried again. Otherwise the operation, on no list, has been taken. */
bool weft_rma_start(struct weft_operation *operation);
/* Moves those that have started to `failed`, when the link ends. */
void weft_rma_abandon(struct weft_connection *connection, struct weft_list *failed);

int weft_rma_on_grant(struct weft_connection *connection, uint16_t kind, const void *packet,
		      size_t length);

#endif
