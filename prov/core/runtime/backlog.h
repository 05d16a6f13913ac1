/* Starts a peer's operations in the order of their posting, as room and ordering rules allow. */
#ifndef WEFT_RUNTIME_BACKLOG_H
#define WEFT_RUNTIME_BACKLOG_H

#include "core/connection/operation.h"

/* For an injected operation whose peer is failing: make progress, and then ask the peer. */
#define WEFT_UNSETTLED 1

/*
 * Starts or queues an operation whose `connection` is set. On an error, which `may_refuse` false
 * rules out, the operation has been freed and has had no effect.
 */
int weft_backlog_post(struct weft_operation *operation, bool may_refuse);
/* Returns whether any operation got further. */
bool weft_backlog_flush(struct weft_connection *connection);
/* Whether the receiver now takes the oldest withheld operation. There is one. */
bool weft_backlog_oldest_is_wanted(const struct weft_connection *connection);

weft_inline bool weft_backlog_may_release(const struct weft_connection *connection)
{
	return weft_unlikely(!weft_list_empty(&connection->backlog.withheld)) &&
	       weft_backlog_oldest_is_wanted(connection);
}

/* Whether a flush has anything to try. */
weft_inline bool weft_backlog_has_work(const struct weft_connection *connection)
{
	return !weft_list_empty(&connection->backlog.queue) || weft_backlog_may_release(connection);
}

/* Drops the operations of `tx`, or if that is NULL of all, that have not begun and were not
 * injected. */
void weft_backlog_discard(struct weft_connection *connection, const struct weft_tx *tx);
/* Moves every operation to `failed`, when the link ends. */
void weft_backlog_abandon(struct weft_connection *connection, struct weft_list *failed);

int weft_backlog_on_flow(struct weft_connection *connection, uint16_t kind, const void *packet,
			 size_t length);

#endif
