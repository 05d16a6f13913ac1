/* Admission of operations, fences, and the queues in front of a link. */
#include "core/runtime/backlog.h"

#include "base/log.h"
#include "core/connection/flow.h"
#include "core/message/send.h"
#include "core/rma/initiator.h"
#include "core/rma/target.h"

weft_inline bool start(struct weft_operation *operation)
{
	if (!operation->marks.in_packets &&
	    weft_order_must_wait(operation->connection, operation->flags))
		return false;
	return operation->flags & FI_SEND ? weft_send_start(operation) : weft_rma_start(operation);
}

/* What an overdue close has left is little, and counts as sent. */
static bool is_unwanted(const struct weft_operation *operation)
{
	const struct weft_connection *connection = operation->connection;
	unsigned flow = operation->flags & FI_SEND             ? WEFT_KEEP_MESSAGES
			: operation->flags & FI_REMOTE_CQ_DATA ? WEFT_KEEP_CQ_DATA
							       : 0;

	return (connection->flow.obeyed & flow) && !connection->endpoint->overdue;
}

/* RMA and atomics pass the messages that their receiver has no room for, where no order applies. */
weft_inline bool must_withhold(const struct weft_operation *operation)
{
	const struct weft_connection *connection = operation->connection;

	if (weft_likely(weft_list_empty(&connection->backlog.withheld)))
		return weft_unlikely(connection->flow.obeyed) && is_unwanted(operation);
	return !weft_order_may_pass(connection, operation->flags) || is_unwanted(operation);
}

static void set_withheld(struct weft_operation *operation, bool withheld)
{
	if (weft_order_is_barrier(operation->connection, operation->flags))
		operation->connection->backlog.barriers += withheld ? 1 : -1;
	weft_operation_set_waiting(operation, withheld);
}

static void withhold(struct weft_operation *operation, struct weft_list *before)
{
	weft_list_append(before, &operation->entry);
	set_withheld(operation, true);
}

static struct weft_operation *first_of(const struct weft_list *list)
{
	return weft_list_first(list, struct weft_operation, entry);
}

bool weft_backlog_oldest_is_wanted(const struct weft_connection *connection)
{
	return !is_unwanted(first_of(&connection->backlog.withheld));
}

/* Returns false, having put the operation back, if it has to wait. */
static bool take_turn(struct weft_connection *connection, struct weft_operation *operation,
		      bool was_withheld)
{
	weft_list_unlink(&operation->entry);
	if (was_withheld) {
		set_withheld(operation, false);
	} else if (!operation->marks.in_packets && must_withhold(operation)) {
		withhold(operation, &connection->backlog.withheld);
		return true;
	}
	if (start(operation))
		return true;
	if (was_withheld && !operation->marks.in_packets)
		withhold(operation, connection->backlog.withheld.next);
	else
		weft_list_append(connection->backlog.queue.next, &operation->entry);
	return false;
}

bool weft_backlog_flush(struct weft_connection *connection)
{
	uint32_t sent = *connection->link->packets;
	size_t spent = 0;

	while (spent < WEFT_FLUSH_BYTES && weft_backlog_has_work(connection)) {
		/* The packets of one operation stay together. */
		bool releases = weft_backlog_may_release(connection) &&
				(weft_list_empty(&connection->backlog.queue) ||
				 !first_of(&connection->backlog.queue)->marks.in_packets);
		struct weft_operation *next = first_of(releases ? &connection->backlog.withheld
								: &connection->backlog.queue);
		size_t length = weft_min(next->body.length, connection->link->eager_limit);

		if (!take_turn(connection, next, releases))
			break;
		spent += weft_max(length, WEFT_LEAST_FLUSH_COST);
	}
	weft_connection_refresh(connection);
	return spent || sent != *connection->link->packets;
}

int weft_backlog_on_flow(struct weft_connection *connection, weft_unused uint16_t kind,
			 const void *packet, size_t length)
{
	uint64_t flow;

	if (!weft_packet_read(&flow, sizeof(flow), packet, length) || flow > WEFT_FLOW_ALL)
		return WEFT_MALFORMED;
	weft_flow_obey(connection, flow);
	if (weft_backlog_may_release(connection))
		weft_connection_mark_busy(connection);
	return 0;
}

static void discard_from(struct weft_list *list, const struct weft_tx *tx, bool withheld)
{
	struct weft_operation *operation;

	weft_list_for_each_safe(operation, list, entry) {
		if (operation->marks.announced || weft_operation_counts_as_sent(operation) ||
		    (tx && operation->tx != tx))
			continue;
		weft_list_unlink(&operation->entry);
		if (withheld)
			set_withheld(operation, false);
		weft_operation_free(operation);
	}
}

void weft_backlog_discard(struct weft_connection *connection, const struct weft_tx *tx)
{
	discard_from(&connection->backlog.queue, tx, false);
	discard_from(&connection->backlog.withheld, tx, true);
	weft_connection_refresh(connection);
	if (weft_backlog_has_work(connection))
		weft_connection_mark_busy(connection);
}

void weft_backlog_abandon(struct weft_connection *connection, struct weft_list *failed)
{
	weft_list_splice(failed, &connection->backlog.withheld);
	weft_list_splice(failed, &connection->backlog.queue);
	connection->backlog.barriers = 0;
	connection->backlog.early_injects = 0;
}

static bool has_nothing_under_way(const struct weft_connection *connection)
{
	return weft_list_empty(&connection->backlog.queue) &&
	       weft_list_empty(&connection->requests.awaiting) &&
	       weft_list_empty(&connection->sends.confirming) &&
	       weft_list_empty(&connection->requests.copying);
}

/* Any operation may come to leave an error, and an anonymous success takes no memory. */
static bool has_room_to_report(const struct weft_operation *operation)
{
	const struct weft_cq *cq = operation->tx->cq;

	if (!cq)
		return true;
	if ((operation->flags & FI_COMPLETION) &&
	    !weft_tx_is_anonymous(operation->flags, operation->context))
		return weft_cq_unread(cq) < cq->backlog_limit;
	return cq->error_count < cq->backlog_limit;
}

/* A peer that is stopped may have filled the queue, and the others still get one operation each. */
static bool is_admitted(const struct weft_operation *operation)
{
	return (operation->tx->under_way < WEFT_QUEUE_SIZE ||
		has_nothing_under_way(operation->connection)) &&
	       has_room_to_report(operation);
}

/* Whether the operation could become one waiting send too many. */
static bool overdraws(const struct weft_operation *operation)
{
	const struct weft_connection *connection = operation->connection;

	return !weft_flow_admits_send(connection->endpoint) &&
	       (!weft_list_empty(&connection->sends.rendezvous) ||
		!weft_list_empty(&connection->backlog.withheld)) &&
	       ((operation->flags & FI_SEND) || must_withhold(operation));
}

static int refuse(struct weft_operation *operation, int error)
{
	weft_operation_free(operation);
	return error;
}

/* The error of an injected operation has no context, which not every caller can take. */
static int fail(struct weft_operation *operation, int error, const char *why)
{
	if (operation->flags & WEFT_INJECT_CALL)
		return refuse(operation, error);
	weft_operation_fail(operation, error, why);
	return 0;
}

static weft_noinline int turn_away(struct weft_operation *operation)
{
	struct weft_endpoint *endpoint = operation->connection->endpoint;
	const char *why =
		WEFT_CEILING_TEXT("the memory of the sends that wait for their receivers");

	if (!endpoint->accounts[WEFT_ACCOUNT_SENDS].at_ceiling)
		return refuse(operation, weft_flow_refuse(endpoint));
	weft_warn("%s", why);
	return fail(operation, -FI_ENOBUFS, why);
}

/* An injected message counts as sent on return, so it waits only for a link that is opening. */
static bool may_wait(struct weft_operation *operation)
{
	struct weft_connection *connection = operation->connection;

	if ((operation->flags & (WEFT_INJECT_CALL | FI_SEND)) != (WEFT_INJECT_CALL | FI_SEND))
		return true;
	return connection->link->takes_early_injects &&
	       connection->backlog.early_injects++ < WEFT_EARLY_INJECTS;
}

static weft_noinline int queue(struct weft_operation *operation, bool may_refuse)
{
	struct weft_connection *connection = operation->connection;

	if (may_refuse && (operation->flags & WEFT_INJECT_CALL) && must_withhold(operation))
		return refuse(operation, weft_flow_refuse(connection->endpoint));
	if (may_refuse && !may_wait(operation))
		return refuse(operation, -FI_EAGAIN);
	if ((operation->flags & FI_INJECT) && !weft_operation_keep_body(operation)) {
		if (!operation->marks.announced)
			return refuse(operation, -FI_ENOMEM);
		weft_connection_break(connection, -FI_ENOMEM, weft_errno_text(ENOMEM));
	}
	connection->inline_link = NULL;
	if (weft_list_empty(&connection->backlog.queue) && !operation->marks.in_packets &&
	    must_withhold(operation)) {
		withhold(operation, &connection->backlog.withheld);
		return 0;
	}
	weft_list_append(&connection->backlog.queue, &operation->entry);
	weft_connection_mark_busy(connection);
	weft_domain_nudge(connection->endpoint->domain);
	return 0;
}

static weft_noinline int post_unlinked(struct weft_operation *operation)
{
	struct weft_connection *connection = operation->connection;
	bool may_come = !connection->link && !connection->epoch &&
			weft_address_is_service(&connection->address);

	if (!weft_connection_is_failing(connection))
		return fail(operation, connection->failure.error, connection->failure.why);
	/* Progress settles the matter, and the next attempt has the answer. */
	if ((operation->flags & WEFT_INJECT_CALL) && !may_come)
		return refuse(operation, WEFT_UNSETTLED);
	return queue(operation, false);
}

static bool serves_itself(struct weft_operation *operation)
{
	struct weft_connection *connection = operation->connection;

	return !(operation->flags & FI_SEND) && weft_connection_is_clear(connection) &&
	       !weft_order_must_wait(operation->connection, operation->flags) &&
	       !weft_order_would_overtake(connection, operation->flags) &&
	       weft_target_serve_own(operation);
}

int weft_backlog_post(struct weft_operation *operation, bool may_refuse)
{
	struct weft_connection *connection = operation->connection;

	if (weft_unlikely(may_refuse && !is_admitted(operation)))
		return refuse(operation, -FI_EAGAIN);
	if (weft_unlikely(may_refuse && connection->endpoint->waiting_sends &&
			  overdraws(operation)))
		return turn_away(operation);
	if (weft_unlikely(connection->is_self) && serves_itself(operation))
		return 0;
	weft_operation_admit(operation);
	if (weft_unlikely(!connection->link) && weft_connection_may_connect(connection))
		weft_connection_open_link(connection);
	if (weft_unlikely(connection->state != WEFT_LINKED))
		return post_unlinked(operation);
	if (weft_likely(!weft_backlog_has_work(connection)) && !must_withhold(operation) &&
	    start(operation))
		return 0;
	return queue(operation, may_refuse);
}
