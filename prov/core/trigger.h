/* Operations that start when a counter reaches a threshold. */
#ifndef WEFT_CORE_TRIGGER_H
#define WEFT_CORE_TRIGGER_H

#include "core/operation.h"

/* Takes an operation whose `peer` is set. On an error it has been freed. */
int weft_trigger_defer(struct weft_operation *operation, struct weft_counter *counter,
		       uint64_t threshold);
/* Ends the deferred operation with this context in FI_ECANCELED. Returns whether there was one. */
bool weft_trigger_cancel(struct weft_tx *tx, void *context);
/* Drops a context's deferred operations without a completion. */
void weft_trigger_drop(struct weft_tx *tx);

#endif
