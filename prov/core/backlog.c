/* Admission of operations, fences, and the queue in front of a link. */
#include "core/backlog.h"

#include "base/log.h"
#include "core/rma.h"
#include "core/send.h"

/*
 * Packets are carried out in order, so a fenced request can follow unanswered writes at once, and
 * will be answered after them. A send has no answer that would order its completion.
 */
static bool fence_is_clear(const struct weft_peer *peer, bool send)
{
	return !peer->loose && !peer->fetching && weft_list_empty(&peer->offered) &&
	       weft_list_empty(&peer->confirming) && (!send || weft_list_empty(&peer->awaiting));
}

weft_inline bool start(struct weft_operation *operation)
{
	struct weft_peer *peer = operation->peer;
	bool send = operation->flags & FI_SEND;

	if (!operation->marks.in_packets) {
		if (weft_unlikely(operation->flags & FI_FENCE) && !fence_is_clear(peer, send))
			return false;
		if (weft_unlikely(peer->loose) && (peer->endpoint->orders & WEFT_ORDERS_AFTER_RMA))
			return false;
	}
	return send ? weft_send_start(operation) : weft_rma_start(operation);
}

bool weft_backlog_flush(struct weft_peer *peer)
{
	uint32_t sent = peer->commits;
	struct weft_operation *operation;
	bool started = false;

	weft_list_drain(operation, &peer->backlog, entry) {
		if (!start(operation)) {
			weft_list_append(peer->backlog.next, &operation->entry);
			break;
		}
		started = true;
	}
	weft_peer_refresh(peer);
	return started || sent != peer->commits;
}

/* Some callers take FI_INJECT to mean no completion, and never read theirs. */
static bool is_admitted(const struct weft_operation *operation)
{
	const struct weft_tx *tx = operation->tx;

	return tx->under_way < WEFT_QUEUE_SIZE &&
	       (!tx->cq || (operation->flags & (FI_COMPLETION | FI_INJECT)) != FI_COMPLETION ||
		tx->cq->head - tx->cq->tail < tx->cq->backlog_limit) &&
	       (!(operation->flags & FI_SEND) || weft_send_admitted(operation));
}

static int refuse(struct weft_operation *operation, int error)
{
	weft_operation_free(operation);
	return error;
}

static weft_noinline int queue(struct weft_operation *operation, bool may_refuse)
{
	struct weft_peer *peer = operation->peer;

	/* An injected message counts as sent on return, so it must not be left to a later call. */
	if (may_refuse && (operation->flags & WEFT_SILENT) && (operation->flags & FI_SEND))
		return refuse(operation, -FI_EAGAIN);
	if ((operation->flags & FI_INJECT) && !weft_operation_keep_body(operation)) {
		if (!operation->marks.announced)
			return refuse(operation, -FI_ENOMEM);
		weft_peer_doom(peer, -FI_ENOMEM, weft_errno_text(ENOMEM));
	}
	weft_list_append(&peer->backlog, &operation->entry);
	peer->clear_link = NULL;
	weft_peer_mark_busy(peer);
	weft_domain_nudge(peer->endpoint->domain);
	return 0;
}

int weft_backlog_post(struct weft_operation *operation, bool may_refuse)
{
	struct weft_peer *peer = operation->peer;

	if (weft_unlikely(may_refuse && !is_admitted(operation)))
		return refuse(operation, -FI_EAGAIN);
	operation->marks.counted = true;
	operation->tx->under_way++;
	if (weft_unlikely(!peer->link)) {
		if (weft_peer_may_connect(peer))
			weft_peer_connect(peer);
		if (!peer->link && !peer->failing) {
			weft_operation_fail(operation, peer->error, peer->why);
			return 0;
		}
		if (!peer->link)
			return queue(operation, false);
	}
	if (weft_likely(weft_list_empty(&peer->backlog)) && start(operation))
		return 0;
	return queue(operation, may_refuse);
}
