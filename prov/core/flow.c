/* Tells senders when to slow down and when to go on. */
#include "core/flow.h"

#include "base/settings.h"
#include "core/unexpected.h"

/* Stalled ticks for each step, while the receives that wait are all for senders that are not held.
 */
#define INDIRECT_PATIENCE 15

static bool is_waiting(const struct weft_endpoint *endpoint)
{
	for (size_t i = 0; i < endpoint->rx_count; i++) {
		const struct weft_matcher *matcher = endpoint->rx[i].matcher;

		if (matcher->peek_missed || weft_match_has_receives(&matcher->queues[0]) ||
		    weft_match_has_receives(&matcher->queues[1]))
			return true;
	}
	return false;
}

static void impose(struct weft_peer *peer, enum weft_flow flow)
{
	if (peer->imposed_flow != flow)
		weft_outbox_send_word(peer, WEFT_FLOW, flow, WEFT_PACKET_URGENT);
	peer->imposed_flow = flow;
}

void weft_flow_throttle(struct weft_peer *peer)
{
	struct weft_endpoint *endpoint = peer->endpoint;

	endpoint->domain->throttling += weft_list_empty(&endpoint->throttled);
	weft_list_enlist(&endpoint->throttled, &peer->throttled_entry);
	impose(peer, is_waiting(endpoint) ? WEFT_FLOW_HEADERS : WEFT_FLOW_STOP);
}

void weft_flow_forget(struct weft_peer *peer)
{
	peer->imposed_flow = WEFT_FLOW_OPEN;
	if (weft_list_empty(&peer->throttled_entry))
		return;
	weft_list_remove(&peer->throttled_entry);
	peer->endpoint->domain->throttling -= weft_list_empty(&peer->endpoint->throttled);
}

static size_t step(void)
{
	return weft_settings.unexpected_limit / 8;
}

static void review(struct weft_endpoint *endpoint)
{
	size_t held = endpoint->stats.unexpected_bytes;
	struct weft_peer *peer;

	if (held + step() <= endpoint->unexpected_allowance) {
		weft_unexpected_fetch_held(endpoint);
		if (weft_list_empty(&endpoint->held)) {
			weft_list_for_each_safe(peer, &endpoint->throttled, throttled_entry) {
				impose(peer, WEFT_FLOW_OPEN);
				weft_flow_forget(peer);
			}
			return;
		}
	}
	if (is_waiting(endpoint))
		weft_list_for_each(peer, &endpoint->throttled, throttled_entry)
			impose(peer, WEFT_FLOW_HEADERS);
}

void weft_flow_review(struct weft_domain *domain)
{
	struct weft_endpoint *endpoint;

	weft_list_for_each(endpoint, &domain->endpoints, entry)
		if (!weft_list_empty(&endpoint->throttled))
			review(endpoint);
}

static bool may_be_behind_flood(struct weft_receive *receive, weft_unused const void *key)
{
	const struct weft_peer *source = receive->posted.pattern.source;

	return !source || !weft_list_empty(&source->throttled_entry);
}

/* Another sender may just be slow, but it may also be waiting for one that is held. */
static unsigned patience(struct weft_endpoint *endpoint)
{
	for (size_t i = 0; i < endpoint->rx_count; i++)
		if (endpoint->rx[i].matcher->peek_missed ||
		    weft_receive_find(endpoint->rx[i].matcher, may_be_behind_flood, NULL))
			return 1;
	return INDIRECT_PATIENCE;
}

void weft_flow_tick(struct weft_endpoint *endpoint)
{
	struct weft_domain *domain = endpoint->domain;
	size_t held = endpoint->stats.unexpected_bytes;
	bool stalled = endpoint->bytes_at_tick == held;
	unsigned polls = domain->idle_streak + (domain->yields << 16);
	bool listening = domain->sleepers || endpoint->polls_at_tick != polls;

	endpoint->bytes_at_tick = held;
	endpoint->polls_at_tick = polls;
	stalled = stalled && listening && !weft_list_empty(&endpoint->throttled) &&
		  is_waiting(endpoint);
	endpoint->stalled_ticks = stalled ? endpoint->stalled_ticks + 1 : 0;
	if (stalled && endpoint->stalled_ticks >= patience(endpoint)) {
		endpoint->unexpected_allowance = held + weft_max(step(), held / 8);
		review(endpoint);
	} else {
		endpoint->unexpected_allowance =
			weft_min(endpoint->unexpected_allowance,
				 weft_max(weft_settings.unexpected_limit,
					  held + weft_max(step(), held / 8)));
	}
	for (size_t i = 0; i < endpoint->rx_count; i++)
		endpoint->rx[i].matcher->peek_missed = false;
}
