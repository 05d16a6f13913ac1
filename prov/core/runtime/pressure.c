/*
 * An account is stalled if it holds someone back and the application has taken nothing out of it
 * for a tick. Each step is added to the allowance, not to what is held, so whatever senders had
 * under way when they were stopped is paid back before they go on.
 */
#include "core/runtime/pressure.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "core/connection/flow.h"
#include "core/message/unexpected.h"

static unsigned imposed_flows(const struct weft_endpoint *endpoint)
{
	const struct weft_connection *connection;
	unsigned flows = 0;

	weft_list_for_each(connection, &endpoint->throttled, flow.throttled_entry)
		flows |=
			connection->flow.imposed & WEFT_FLOW_CEILING ? 0 : connection->flow.imposed;
	return flows;
}

static bool holds_back(struct weft_endpoint *endpoint, enum weft_account_kind kind)
{
	if (kind == WEFT_ACCOUNT_SENDS)
		return endpoint->was_refused && !weft_flow_admits_send(endpoint);
	if (kind == WEFT_ACCOUNT_EVENTS)
		return imposed_flows(endpoint) & WEFT_KEEP_CQ_DATA;
	return (imposed_flows(endpoint) & WEFT_KEEP_PAYLOADS) ||
	       !weft_list_empty(&endpoint->unfetched);
}

static bool may_be_held_back(struct weft_receive *receive, weft_unused const void *key)
{
	const struct weft_connection *source = receive->posted.pattern.source;

	return !source || source->flow.imposed;
}

/* Otherwise it may wait for a peer that is merely slow, or that waits for one that is held back. */
static bool is_evidently_stuck(struct weft_endpoint *endpoint)
{
	if (endpoint->was_refused || endpoint->waiting_sends)
		return true;
	for (size_t i = 0; i < endpoint->rx_count; i++)
		if (endpoint->rx[i].matcher->peek_missed ||
		    weft_receive_find(endpoint->rx[i].matcher, may_be_held_back, NULL))
			return true;
	return false;
}

static void set_header_room(struct weft_endpoint *endpoint, size_t room)
{
	endpoint->header_room = weft_max(room, weft_flow_least_header_room());
}

static size_t excess(size_t bytes, size_t over)
{
	return bytes - weft_min(bytes, over);
}

/* Lets the allowance follow what is held down to the bound. */
static void relax(struct weft_endpoint *endpoint, enum weft_account_kind kind)
{
	struct weft_account *account = &endpoint->accounts[kind];
	size_t used = weft_flow_used(endpoint, kind);
	size_t bound = weft_flow_bound(kind);
	size_t spare =
		excess(account->allowance,
		       used <= bound / 2 ? bound : weft_max(bound, used + 2 * WEFT_LONGEST_STEP));

	account->allowance -= spare;
	if (kind == WEFT_ACCOUNT_MESSAGES)
		set_header_room(endpoint, excess(endpoint->header_room, spare));
}

static void note_reads(struct weft_endpoint *endpoint)
{
	uint64_t reads = 0;

	for (size_t i = 0; i < endpoint->rx_count; i++)
		reads += endpoint->rx[i].cq ? endpoint->rx[i].cq->tail : 0;
	endpoint->accounts[WEFT_ACCOUNT_EVENTS].relieved = reads != endpoint->reads_at_tick;
	endpoint->reads_at_tick = reads;
}

/* Returns whether the account is due a step. */
static bool assess(struct weft_endpoint *endpoint, enum weft_account_kind kind, bool polled)
{
	struct weft_account *account = &endpoint->accounts[kind];
	bool relieved = account->relieved;

	relax(endpoint, kind);
	account->relieved = false;
	if (relieved || weft_flow_used(endpoint, kind) <= weft_flow_bound(kind) / 2) {
		account->stalled_ticks = 0;
		account->at_ceiling = false;
	}
	if (relieved || !polled || !holds_back(endpoint, kind))
		return false;
	return ++account->stalled_ticks >= WEFT_STALL_TICKS || is_evidently_stuck(endpoint);
}

static bool is_at_ceiling(const struct weft_account *account)
{
	struct weft_memory memory = weft_memory_measure();
	size_t ceiling = weft_settings.memory_ceiling ? weft_settings.memory_ceiling
						      : memory.total / WEFT_CEILING_PARTS;

	return account->allowance >= ceiling ||
	       memory.available < memory.total / WEFT_RESERVE_PARTS;
}

static void share_out_step(struct weft_endpoint *endpoint, size_t step)
{
	const struct weft_account *account = &endpoint->accounts[WEFT_ACCOUNT_MESSAGES];
	size_t room = excess(account->allowance, endpoint->unexpected_bytes + step / 2);

	if ((endpoint->message_flow & WEFT_KEEP_MESSAGES) &&
	    account->stalled_ticks % WEFT_STEPS_A_PAYLOAD_STEP)
		endpoint->header_room += step;
	else
		set_header_room(endpoint, weft_min(endpoint->header_room, room));
}

static void give_way(struct weft_endpoint *endpoint, enum weft_account_kind kind, size_t most)
{
	struct weft_account *account = &endpoint->accounts[kind];
	size_t step = weft_min(account->allowance / WEFT_STEP_PARTS, most);

	if (!is_at_ceiling(account)) {
		account->allowance += step;
		account->at_ceiling = false;
		if (kind == WEFT_ACCOUNT_MESSAGES)
			share_out_step(endpoint, step);
	} else if (account->stalled_ticks >= WEFT_STALL_TICKS) {
		account->at_ceiling = true;
		if (kind != WEFT_ACCOUNT_SENDS)
			weft_flow_give_up(endpoint);
	}
}

static bool is_at_ease(const struct weft_endpoint *endpoint)
{
	for (int kind = 0; kind < WEFT_ACCOUNTS; kind++)
		if (endpoint->accounts[kind].allowance > weft_flow_bound(kind) ||
		    endpoint->accounts[kind].stalled_ticks)
			return false;
	return weft_list_empty(&endpoint->throttled) && !endpoint->message_flow &&
	       weft_list_empty(&endpoint->unfetched);
}

/* Returns whether it is holding anyone back. */
static bool tend(struct weft_endpoint *endpoint, bool polled, size_t most)
{
	bool due[WEFT_ACCOUNTS];
	size_t steps = 0;

	note_reads(endpoint);
	for (int kind = 0; kind < WEFT_ACCOUNTS; kind++)
		steps += due[kind] = assess(endpoint, kind, polled);
	for (int kind = 0; kind < WEFT_ACCOUNTS; kind++)
		if (due[kind])
			give_way(endpoint, kind, most / steps);
	weft_unexpected_fetch_small(endpoint);
	weft_flow_review(endpoint);
	endpoint->was_refused = false;
	for (size_t i = 0; i < endpoint->rx_count; i++)
		endpoint->rx[i].matcher->peek_missed = false;
	if (is_at_ease(endpoint))
		weft_list_remove(&endpoint->throttling_entry);
	return steps || !weft_list_empty(&endpoint->throttled) ||
	       !weft_list_empty(&endpoint->unfetched);
}

void weft_pressure_tick(struct weft_domain *domain)
{
	bool polled = domain->polled;
	struct weft_endpoint *endpoint;
	size_t endpoints = 0;
	bool holding = false;

	domain->polled = false;
	weft_list_for_each(endpoint, &domain->throttling, throttling_entry)
		endpoints += endpoint->message_flow || endpoint->was_refused ||
			     !weft_list_empty(&endpoint->throttled);
	weft_list_for_each_safe(endpoint, &domain->throttling, throttling_entry)
		holding |= tend(endpoint, polled, WEFT_LONGEST_STEP / weft_max(endpoints, 1));
	if (holding)
		weft_waiters_wake_all(domain);
}
