/* Starts a peer's operations in the order of their posting, as room and ordering rules allow. */
#ifndef WEFT_CORE_BACKLOG_H
#define WEFT_CORE_BACKLOG_H

#include "core/operation.h"

/*
 * Starts or queues an operation whose `peer` is set. On an error, which `may_refuse` false rules
 * out, the operation has been freed and has had no effect.
 */
int weft_backlog_post(struct weft_operation *operation, bool may_refuse);
/* Returns whether any operation got further. */
bool weft_backlog_flush(struct weft_peer *peer);

#endif
