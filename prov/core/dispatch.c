/* The upcalls through which a transport tells core what has happened. */
#include "core/arrival.h"
#include "core/assembly.h"
#include "core/backlog.h"
#include "core/failure.h"
#include "core/grant.h"
#include "core/pull.h"
#include "core/request.h"
#include "core/rma.h"
#include "core/send.h"
#include "core/target.h"
#include "core/window.h"

/* All but whole messages, which are spared the indirect call. */
static const struct {
	int (*handle)(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);
	bool urgent;
} handlers[WEFT_KINDS] = {
	[WEFT_START] = { weft_assembly_on_start, false },
	[WEFT_PART] = { weft_assembly_on_part, false },
	[WEFT_OFFER] = { weft_arrival_on_offer, true },
	[WEFT_PULL] = { weft_send_on_pull, true },
	[WEFT_DATA] = { weft_pull_on_data, true },
	[WEFT_FINISH] = { weft_send_on_finish, false },
	[WEFT_UNMATCHED] = { weft_send_on_unmatched, true },
	[WEFT_FLOW] = { weft_backlog_on_flow, true },
	[WEFT_REQUEST] = { weft_target_on_request, true },
	[WEFT_MORE] = { weft_target_on_more, true },
	[WEFT_ACK] = { weft_request_on_ack, false },
	[WEFT_RESULT] = { weft_request_on_result, false },
	[WEFT_REFUSAL] = { weft_request_on_refusal, false },
	[WEFT_ASK] = { weft_grant_on_ask, true },
	[WEFT_GRANT] = { weft_rma_on_grant, true },
	[WEFT_REVOKE] = { weft_window_on_revoke, true },
	[WEFT_RELEASE] = { weft_grant_on_release, true },
};

int weft_link_deliver(struct weft_link *link, uint16_t kind, const void *packet, size_t length)
{
	struct weft_peer *peer = link->owner;
	struct weft_endpoint *endpoint = peer->endpoint;
	unsigned type = kind & WEFT_KIND_MASK;

	endpoint->stats.packets_received++;
	if (weft_unlikely(type >= WEFT_KINDS ||
			  (size_t)kind >> WEFT_KIND_CONTEXT_SHIFT >= endpoint->rx_count))
		return WEFT_MALFORMED;
	if (type == WEFT_MESSAGE)
		return weft_arrival_on_message(peer, kind, packet, length);
	if (handlers[type].urgent)
		weft_count(&endpoint->domain->urgent_work);
	return handlers[type].handle(peer, kind, packet, length);
}

unsigned weft_link_deliver_lines(struct weft_link *link, struct weft_ring_reader *ring,
				 uint16_t kind, unsigned most)
{
	if ((kind & ~(WEFT_KIND_TAGGED | WEFT_KIND_HAS_DATA)) != WEFT_MESSAGE)
		return 0;
	return most == 1 ? weft_arrival_take_line(link->owner, ring, kind)
			 : weft_arrival_take_lines(link->owner, ring, kind, most);
}

void weft_link_confirmed(struct weft_link *link)
{
	weft_send_confirmed(link->owner);
}

void weft_link_established(struct weft_link *link)
{
	struct weft_peer *peer = link->owner;

	link->durable = true;
	peer->unconfirmed_injects = 0;
	while (!weft_list_empty(&peer->confirming))
		weft_send_confirmed(peer);
	weft_peer_refresh(peer);
}

void weft_link_mapped(struct weft_link *link, uint64_t cookie,
		      const struct weft_descriptor *descriptor, const struct weft_mapping *mapping)
{
	weft_window_mapped(link->owner, cookie, descriptor, mapping);
}

void weft_link_failed(struct weft_link *link, int error, const char *why)
{
	weft_failure_link_lost(link->owner, error, why);
}

struct weft_link *weft_port_find_link(struct weft_port *port, const struct weft_address *peer)
{
	struct weft_peer *known = weft_peer_find(port->owner, peer);

	return known ? known->link : NULL;
}

int weft_port_accepted(struct weft_port *port, const struct weft_address *peer,
		       struct weft_link *link)
{
	struct weft_endpoint *endpoint = port->owner;
	struct weft_peer *known;

	if (endpoint->closing)
		return -FI_ESHUTDOWN;
	known = weft_peer_get(endpoint, peer);
	if (!known)
		return -FI_ENOMEM;
	if (known->link)
		return -FI_EISCONN;
	weft_peer_adopt_link(known, link);
	return 0;
}
