/* The checks that all transmit operations share. */
#include "api/post.h"

#include "api/defer.h"
#include "api/wait.h"
#include "base/log.h"
#include "core/backlog.h"
#include "core/progress.h"
#include "core/routes.h"

/* A sender that never polls must still hear soon that its receiver is out of memory. */
#define PACKETS_PER_PROGRESS 1024
#define BYTES_PER_PROGRESS ((size_t)2 << 20)

/* Another process may have given an index of a named AV to a new address. */
int weft_route_slowly(struct weft_endpoint *endpoint, fi_addr_t address, struct weft_peer **peer)
{
	fi_addr_t index;

	while (endpoint->table &&
	       (index = weft_address_table_next_removal(endpoint->table)) != FI_ADDR_NOTAVAIL)
		weft_peers_address_removed(endpoint->table, index);
	return weft_peer_route_slowly(endpoint, address, peer);
}

ssize_t weft_post_refuse(struct weft_draft draft, int error, const char *why)
{
	struct weft_lock *lock = &draft.operation->tx->domain->lock;

	if (why)
		weft_warn("%s", why);
	weft_operation_free(draft.operation);
	weft_lock_leave(lock, draft.seat);
	return error;
}

static weft_noinline ssize_t defer(struct weft_draft draft)
{
	struct weft_domain *domain = draft.operation->tx->domain;
	int error = weft_defer_operation(draft.operation);

	weft_progress(domain);
	weft_lock_leave(&domain->lock, draft.seat);
	return error;
}

/* Takes the packets since the last time to be as long as this one. */
weft_inline bool is_time_to_listen(const struct weft_peer *peer, size_t length)
{
	size_t packets = peer->link ? weft_peer_uncounted(peer) : 0;

	return packets >= PACKETS_PER_PROGRESS || (packets && length <= peer->link->eager_limit &&
						   packets * length >= BYTES_PER_PROGRESS);
}

ssize_t weft_post(struct weft_draft draft, fi_addr_t address)
{
	struct weft_operation *operation = draft.operation;
	struct weft_endpoint *endpoint = operation->tx->endpoint;
	struct weft_domain *domain = operation->tx->domain;
	size_t length = operation->body.length;
	struct weft_peer *peer;
	int error;

	if (weft_unlikely(operation->body.length > WEFT_INJECT_LIMIT)) {
		size_t operands = operation->flags & FI_ATOMIC ? operation->rma.length
							       : operation->body.length;

		if ((operation->flags & FI_INJECT) && operands > WEFT_INJECT_LIMIT)
			return weft_post_refuse(draft, -FI_EMSGSIZE,
						"the data exceeds inject_size");
		if (operation->body.length > WEFT_MESSAGE_LIMIT)
			return weft_post_refuse(draft, -FI_EMSGSIZE,
						"the data exceeds max_msg_size");
	}
	if (weft_unlikely(operation->flags & FI_COMMIT_COMPLETE))
		return weft_post_refuse(draft, -FI_EBADFLAGS,
					"FI_COMMIT_COMPLETE is not supported");
	error = weft_route(endpoint, address, &operation->peer);
	if (weft_unlikely(error))
		return weft_post_refuse(draft, error, NULL);
	if (weft_unlikely(endpoint->context_bits)) {
		if (address >> (64 - endpoint->context_bits) >= WEFT_CONTEXT_LIMIT)
			return weft_post_refuse(draft, -FI_EINVAL, "no such receive context");
		operation->marks.rx_index = address >> (64 - endpoint->context_bits);
	}
	if (weft_unlikely(operation->flags & FI_TRIGGER))
		return defer(draft);

	peer = operation->peer;
	error = weft_backlog_post(operation, true);
	if (weft_likely(!error && !is_time_to_listen(peer, length))) {
		weft_lock_leave(&domain->lock, draft.seat);
		return 0;
	}
	weft_peer_count_packets(peer);
	weft_progress(domain);
	if (error == WEFT_UNSETTLED)
		error = peer->link || peer->failing ? -FI_EAGAIN : peer->error;
	weft_idle_leave(domain, draft.seat);
	return error;
}
