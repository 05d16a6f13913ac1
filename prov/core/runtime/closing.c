/* Each close is a search for a peer that holds it up, repeated until there is none. */
#include "core/runtime/closing.h"

#include "base/log.h"
#include "core/message/assembly.h"
#include "core/message/unexpected.h"
#include "core/rma/grant.h"
#include "core/runtime/backlog.h"
#include "core/runtime/failure.h"
#include "core/runtime/progress.h"

/* Does what it can, under the lock. Returns a peer that is still needed, or NULL. */
typedef struct weft_connection *attempt_function(void *subject, bool overdue);

static void repeat(struct weft_domain *domain, attempt_function *attempt, void *subject,
		   const char *reason)
{
	uint64_t start = weft_now();
	bool warned = false;
	WEFT_NO_CANCELLATION;

	for (unsigned spins = 0;; spins++) {
		struct weft_bias *bias = weft_lock_enter(&domain->lock);
		uint64_t waited = weft_now() - start;
		struct weft_connection *connection = attempt(subject, waited >= WEFT_LINGER);
		char name[WEFT_CONNECTION_NAME_SIZE];
		bool worked;

		if (!connection) {
			weft_lock_leave(&domain->lock, bias);
			return;
		}
		if (!warned && waited >= WEFT_CLOSE_WARNING)
			weft_warn("a close is waiting for %s, which may be stopped, %s",
				  weft_connection_name(connection, name), reason);
		warned = waited >= WEFT_CLOSE_WARNING;
		worked = weft_progress(domain);
		weft_progress_inspect(domain, start + waited);
		weft_lock_leave(&domain->lock, bias);
		if (!worked && spins >= WEFT_CLOSE_SPINS)
			weft_nap_for(weft_min(WEFT_NAP + waited / 16, WEFT_CLOSE_LONGEST_NAP));
	}
}

static struct weft_connection *end_grants(void *region, bool overdue)
{
	return weft_grant_settle_region(region, overdue);
}

void weft_close_grants(struct weft_domain *domain, struct weft_region *region)
{
	repeat(domain, end_grants, region, "to finish with a region");
}

static bool holds_injects(const struct weft_list *operations, bool overdue)
{
	const struct weft_operation *operation;

	weft_list_for_each(operation, operations, entry)
		if (overdue ? weft_operation_counts_as_sent(operation)
			    : operation->flags & FI_INJECT)
			return true;
	return false;
}

/* Injected data is waited for as long as its receiver lives, and answers only for a while. */
static bool is_owed_something(struct weft_connection *connection, bool overdue)
{
	if (holds_injects(&connection->backlog.queue, overdue) ||
	    holds_injects(&connection->backlog.withheld, overdue) ||
	    holds_injects(&connection->requests.copying, overdue))
		return true;
	if (connection->state != WEFT_LINKED)
		return false;
	if (!connection->link->transport->flushed(connection->link))
		return !overdue || connection->sends.unconfirmed_injects ||
		       holds_injects(&connection->requests.awaiting, overdue);
	return !overdue &&
	       (connection->outbox.acks_owed || !weft_list_empty(&connection->outbox.items));
}

static struct weft_connection *flush(void *subject, bool overdue)
{
	struct weft_endpoint *endpoint = subject;
	bool discards = overdue && !endpoint->overdue;
	struct weft_connection *owed = NULL;
	struct weft_connection *connection;

	endpoint->closing = true;
	endpoint->overdue |= overdue;
	weft_list_for_each(connection, &endpoint->connections, entry) {
		if (discards)
			weft_backlog_discard(connection, NULL);
		if (!owed && is_owed_something(connection, overdue))
			owed = connection;
	}
	return owed;
}

void weft_close_flush(struct weft_endpoint *endpoint)
{
	repeat(endpoint->domain, flush, endpoint, "to take what was sent to it");
}

static struct weft_connection *end_links(void *subject, weft_unused bool overdue)
{
	struct weft_endpoint *endpoint = subject;
	struct weft_connection *busy = NULL;
	struct weft_connection *connection;

	weft_list_for_each_safe(connection, &endpoint->connections, entry)
		if (!weft_failure_hang_up(connection, -FI_ESHUTDOWN, "the endpoint was closed"))
			busy = connection;
	return busy;
}

void weft_close_links(struct weft_endpoint *endpoint)
{
	repeat(endpoint->domain, end_links, endpoint, "to finish with an endpoint's memory");
}

static bool has_operation_of(const struct weft_list *operations, const struct weft_tx *tx)
{
	const struct weft_operation *operation;

	weft_list_for_each(operation, operations, entry)
		if (operation->tx == tx)
			return true;
	return false;
}

/* What is overdue and has not begun is dropped: it may stand behind a send that nobody receives. */
static struct weft_connection *drain_tx(void *subject, bool overdue)
{
	struct weft_tx *tx = subject;
	struct weft_connection *connection;

	weft_list_for_each(connection, &tx->endpoint->connections, entry) {
		if (overdue)
			weft_backlog_discard(connection, tx);
		if (has_operation_of(&connection->backlog.queue, tx) ||
		    has_operation_of(&connection->requests.awaiting, tx) ||
		    has_operation_of(&connection->requests.copying, tx) ||
		    has_operation_of(&connection->backlog.withheld, tx) ||
		    (!overdue && has_operation_of(&connection->sends.confirming, tx)))
			return connection;
	}
	return NULL;
}

void weft_close_tx(struct weft_tx *tx)
{
	repeat(tx->domain, drain_tx, tx, "to answer a transmit context");
}

static struct weft_connection *drain_rx(void *subject, weft_unused bool overdue)
{
	struct weft_rx *rx = subject;
	struct weft_connection *connection;

	weft_list_for_each(connection, &rx->endpoint->connections, entry)
		if (weft_assembly_fills(connection, rx) || weft_unexpected_fills(connection, rx))
			return connection;
	return NULL;
}

void weft_close_rx(struct weft_rx *rx)
{
	repeat(rx->endpoint->domain, drain_rx, rx, "to finish a message to a receive context");
}
