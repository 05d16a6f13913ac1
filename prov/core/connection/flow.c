/* Keeps the accounts, and tells senders what to keep and when to go on. */
#include "core/connection/flow.h"

#include "base/settings.h"

/* More than any message takes that a sender which keeps its payloads can still send. */
#define LARGEST_HEADER 512

void weft_flow_init(struct weft_endpoint *endpoint)
{
	for (int kind = 0; kind < WEFT_ACCOUNTS; kind++)
		endpoint->accounts[kind].allowance = weft_flow_bound(kind);
	endpoint->header_room = weft_flow_least_header_room();
	weft_list_init(&endpoint->throttled);
	weft_list_init(&endpoint->throttling_entry);
}

size_t weft_flow_least_header_room(void)
{
	return weft_settings.unexpected_limit / WEFT_HEADER_PARTS;
}

size_t weft_flow_bound(enum weft_account_kind kind)
{
	size_t limit = weft_settings.unexpected_limit;

	if (kind == WEFT_ACCOUNT_SENDS)
		return weft_min(WEFT_WAITING_SENDS * WEFT_SEND_BYTES,
				weft_settings.memory_ceiling ? weft_settings.memory_ceiling
							     : SIZE_MAX);
	return limit + (kind == WEFT_ACCOUNT_MESSAGES ? weft_flow_least_header_room() : 0);
}

size_t weft_flow_used(const struct weft_endpoint *endpoint, enum weft_account_kind kind)
{
	size_t most = 0;

	if (kind == WEFT_ACCOUNT_MESSAGES)
		return endpoint->unexpected_bytes;
	if (kind == WEFT_ACCOUNT_SENDS)
		return endpoint->waiting_sends * WEFT_SEND_BYTES;
	for (size_t i = 0; i < endpoint->rx_count; i++)
		most = weft_max(most, weft_flow_event_bytes(endpoint->rx[i].cq));
	return most;
}

static void watch(struct weft_endpoint *endpoint)
{
	weft_list_enlist(&endpoint->domain->throttling, &endpoint->throttling_entry);
}

static void impose(struct weft_connection *connection, unsigned flow)
{
	if (connection->flow.imposed == flow || (connection->flow.imposed & WEFT_FLOW_CEILING) ||
	    !connection->link)
		return;
	connection->flow.imposed = flow;
	weft_outbox_send_word(connection, WEFT_FLOW, flow, WEFT_PACKET_URGENT);
	if (flow == WEFT_FLOW_OPEN) {
		weft_list_remove(&connection->flow.throttled_entry);
		return;
	}
	weft_list_enlist(&connection->endpoint->throttled, &connection->flow.throttled_entry);
	watch(connection->endpoint);
}

/* A peer that holds little goes on, so that one sender's flood does not stop the others. */
static bool holds_its_share(const struct weft_connection *connection)
{
	size_t share = weft_flow_least_header_room() / connection->endpoint->domain->links;

	return connection->flow.unexpected_bytes > (connection->flow.imposed ? share / 2 : share);
}

void weft_flow_review_connection(struct weft_connection *connection)
{
	const struct weft_endpoint *endpoint = connection->endpoint;
	unsigned flow =
		connection->link && holds_its_share(connection) ? endpoint->message_flow : 0;

	if (weft_flow_used(endpoint, WEFT_ACCOUNT_EVENTS) >=
	    endpoint->accounts[WEFT_ACCOUNT_EVENTS].allowance)
		flow |= WEFT_KEEP_MESSAGES | WEFT_KEEP_CQ_DATA;
	impose(connection, flow);
}

/* What the unmatched messages would call for if there were `more` bytes of them. */
static unsigned message_flow(const struct weft_endpoint *endpoint, size_t more)
{
	size_t allowance = endpoint->accounts[WEFT_ACCOUNT_MESSAGES].allowance;
	size_t bytes = endpoint->unexpected_bytes + more;

	return (bytes >= allowance ? WEFT_KEEP_MESSAGES : 0) |
	       (bytes + endpoint->header_room >= allowance ? WEFT_KEEP_PAYLOADS : 0);
}

void weft_flow_review(struct weft_endpoint *endpoint)
{
	struct weft_connection *connection;

	endpoint->message_flow = message_flow(endpoint, 0);
	weft_list_for_each_safe(connection, &endpoint->throttled, flow.throttled_entry)
		weft_flow_review_connection(connection);
}

void weft_flow_give_up(struct weft_endpoint *endpoint)
{
	struct weft_connection *connection;

	weft_list_for_each(connection, &endpoint->throttled, flow.throttled_entry)
		impose(connection, WEFT_FLOW_ALL);
}

void weft_flow_obey(struct weft_connection *connection, unsigned flow)
{
	connection->flow.obeyed = flow;
	weft_connection_refresh(connection);
	if (flow & WEFT_FLOW_CEILING)
		weft_connection_break(connection, -FI_ENOBUFS, WEFT_RECEIVER_AT_CEILING);
}

void weft_flow_forget(struct weft_connection *connection)
{
	connection->flow.obeyed = WEFT_FLOW_OPEN;
	connection->flow.imposed = WEFT_FLOW_OPEN;
	weft_list_remove(&connection->flow.throttled_entry);
}

void weft_flow_charge(struct weft_connection *connection, size_t bytes)
{
	struct weft_endpoint *endpoint = connection->endpoint;

	connection->flow.unexpected_bytes += bytes;
	endpoint->unexpected_bytes += bytes;
	endpoint->message_flow |= message_flow(endpoint, 0);
	if (weft_likely(!endpoint->message_flow))
		return;
	watch(endpoint);
	weft_flow_review_connection(connection);
}

void weft_flow_refund(struct weft_connection *connection, size_t bytes)
{
	struct weft_endpoint *endpoint = connection->endpoint;

	connection->flow.unexpected_bytes -= bytes;
	endpoint->unexpected_bytes -= bytes;
	if (weft_likely(!endpoint->message_flow))
		return;
	/* Taking what passes the flood brings nobody who is held back any nearer. */
	if ((connection->flow.imposed & WEFT_KEEP_MESSAGES) ||
	    (connection->flow.imposed && bytes > LARGEST_HEADER))
		endpoint->accounts[WEFT_ACCOUNT_MESSAGES].relieved = true;
	if (endpoint->message_flow &
	    ~message_flow(endpoint, weft_settings.unexpected_limit / WEFT_SLACK_PARTS))
		weft_flow_review(endpoint);
	else if (connection->flow.imposed)
		weft_flow_review_connection(connection);
}

void weft_flow_tidy_queue(struct weft_cq *cq)
{
	struct weft_endpoint *endpoint;
	bool was_oversized = cq->oversized;

	weft_cq_tidy(cq);
	if (was_oversized == cq->oversized)
		return;
	weft_list_for_each(endpoint, &cq->waiter.domain->throttling, throttling_entry)
		weft_flow_review(endpoint);
}

bool weft_flow_admits_send(struct weft_endpoint *endpoint)
{
	return weft_flow_used(endpoint, WEFT_ACCOUNT_SENDS) <
	       endpoint->accounts[WEFT_ACCOUNT_SENDS].allowance;
}

int weft_flow_refuse(struct weft_endpoint *endpoint)
{
	endpoint->was_refused = true;
	watch(endpoint);
	return -FI_EAGAIN;
}
