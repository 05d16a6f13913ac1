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

static void impose(struct weft_peer *peer, unsigned flow)
{
	if (peer->flow.imposed == flow || (peer->flow.imposed & WEFT_FLOW_CEILING) || !peer->link)
		return;
	peer->flow.imposed = flow;
	weft_outbox_send_word(peer, WEFT_FLOW, flow, WEFT_PACKET_URGENT);
	if (flow == WEFT_FLOW_OPEN) {
		weft_list_remove(&peer->flow.throttled_entry);
		return;
	}
	weft_list_enlist(&peer->endpoint->throttled, &peer->flow.throttled_entry);
	watch(peer->endpoint);
}

/* A peer that holds little goes on, so that one sender's flood does not stop the others. */
static bool holds_its_share(const struct weft_peer *peer)
{
	size_t share = weft_flow_least_header_room() / peer->endpoint->domain->links;

	return peer->flow.unexpected_bytes > (peer->flow.imposed ? share / 2 : share);
}

void weft_flow_review_peer(struct weft_peer *peer)
{
	const struct weft_endpoint *endpoint = peer->endpoint;
	unsigned flow = peer->link && holds_its_share(peer) ? endpoint->message_flow : 0;

	if (weft_flow_used(endpoint, WEFT_ACCOUNT_EVENTS) >=
	    endpoint->accounts[WEFT_ACCOUNT_EVENTS].allowance)
		flow |= WEFT_KEEP_MESSAGES | WEFT_KEEP_CQ_DATA;
	impose(peer, flow);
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
	struct weft_peer *peer;

	endpoint->message_flow = message_flow(endpoint, 0);
	weft_list_for_each_safe(peer, &endpoint->throttled, flow.throttled_entry)
		weft_flow_review_peer(peer);
}

void weft_flow_give_up(struct weft_endpoint *endpoint)
{
	struct weft_peer *peer;

	weft_list_for_each(peer, &endpoint->throttled, flow.throttled_entry)
		impose(peer, WEFT_FLOW_ALL);
}

void weft_flow_obey(struct weft_peer *peer, unsigned flow)
{
	peer->flow.obeyed = flow;
	weft_peer_refresh(peer);
	if (flow & WEFT_FLOW_CEILING)
		weft_peer_doom(peer, -FI_ENOBUFS, WEFT_RECEIVER_AT_CEILING);
}

void weft_flow_forget(struct weft_peer *peer)
{
	peer->flow.obeyed = WEFT_FLOW_OPEN;
	peer->flow.imposed = WEFT_FLOW_OPEN;
	weft_list_remove(&peer->flow.throttled_entry);
}

void weft_flow_charge(struct weft_peer *peer, size_t bytes)
{
	struct weft_endpoint *endpoint = peer->endpoint;

	peer->flow.unexpected_bytes += bytes;
	endpoint->unexpected_bytes += bytes;
	endpoint->message_flow |= message_flow(endpoint, 0);
	if (weft_likely(!endpoint->message_flow))
		return;
	watch(endpoint);
	weft_flow_review_peer(peer);
}

void weft_flow_refund(struct weft_peer *peer, size_t bytes)
{
	struct weft_endpoint *endpoint = peer->endpoint;

	peer->flow.unexpected_bytes -= bytes;
	endpoint->unexpected_bytes -= bytes;
	if (weft_likely(!endpoint->message_flow))
		return;
	/* Taking what passes the flood brings nobody who is held back any nearer. */
	if ((peer->flow.imposed & WEFT_KEEP_MESSAGES) ||
	    (peer->flow.imposed && bytes > LARGEST_HEADER))
		endpoint->accounts[WEFT_ACCOUNT_MESSAGES].relieved = true;
	if (endpoint->message_flow &
	    ~message_flow(endpoint, weft_settings.unexpected_limit / WEFT_SLACK_PARTS))
		weft_flow_review(endpoint);
	else if (peer->flow.imposed)
		weft_flow_review_peer(peer);
}

void weft_flow_tidy_queue(struct weft_cq *cq)
{
	struct weft_endpoint *endpoint;
	bool was_swollen = cq->swollen;

	weft_cq_tidy(cq);
	if (was_swollen == cq->swollen)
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
