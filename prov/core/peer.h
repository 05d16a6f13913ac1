/* Another endpoint as this one knows it: its link, and all that is under way with it. */
#ifndef WEFT_CORE_PEER_H
#define WEFT_CORE_PEER_H

#include "core/endpoint.h"
#include "core/wire.h"

#define WEFT_RECENT_WINDOWS 4

struct weft_peer {
	/* The link, while a new operation may go ahead without looking at any queue. */
	struct weft_link *clear_link;
	struct weft_link *link;
	struct weft_endpoint *endpoint;
	struct weft_rx
		*rx; /* the endpoint's first, and its matcher: two loads less for a message */
	struct weft_matcher *matcher;
	struct weft_window *recent_windows[WEFT_RECENT_WINDOWS]; /* whose mapping is settled */
	bool sends_unacknowledged; /* the target may not have seen the last message yet */
	uint8_t flow;              /* enum weft_flow that the peer imposes */
	uint8_t imposed_flow;
	bool is_self;
	uint32_t acks_owed;
	uint32_t commits;         /* outside the inline paths */
	uint32_t counted_packets; /* of this link, in the endpoint's statistics */

	/* Each operation is on one of these. */
	struct weft_list backlog;  /* not yet sent in full, in the order of posting */
	struct weft_list withheld; /* by the peer's flow control; older than the backlog */
	struct weft_list awaiting; /* requests, in the order of their answers */
	struct weft_list confirming;
	struct weft_list offered;
	struct weft_list copying;
	size_t loose;               /* RMA that later packets could overtake */
	size_t fetching;            /* requests with a result to come */
	size_t offers_in_doubt;     /* `ordered` ones that RMA must not overtake */
	size_t withheld_barriers;   /* withheld operations that nothing may pass */
	size_t early_injects;       /* queued while the link was opening */
	size_t unconfirmed_injects; /* messages on this link, while it was not durable */
	struct weft_tx *injector;   /* of the last of them */
	uint64_t injected_flags;
	size_t unexpected_bytes;

	struct weft_list outbox; /* parcels */
	struct weft_list busy_entry;
	struct weft_list pulls_copying;
	struct weft_list pulls_streaming; /* in the order of their data */
	struct weft_assembly *assembly;   /* the message whose payload is still arriving */
	struct weft_incoming *incoming;   /* the request whose body is still arriving */

	struct weft_list windows;
	struct weft_hash window_index;
	struct weft_list kept_windows; /* gone, but the application has a pointer into them */
	size_t ask_pause;
	unsigned maps_asked;
	unsigned copies_unprobed;
	struct {
		uint64_t key;
		int error;
	} denial; /* of the last window into which the application wanted a pointer */
	struct weft_list grants;
	struct weft_list revoked_grants;

	int error; /* why there is no link, or why the link must go */
	const char *why;
	bool failing;          /* `error` has yet to reach the operations */
	uint32_t incarnation;  /* links lost */
	uint64_t give_up_time; /* for a well-known peer that does not answer yet */
	uint64_t retry_time;

	size_t routes;
	size_t holds; /* unexpected messages from it, and triggered operations for it */
	fi_addr_t index;
	struct weft_list entry;
	struct weft_list throttled_entry;
	struct weft_hash_node node;
	struct weft_identity identity;
	struct weft_address address;
};

struct weft_peer *weft_peer_find(struct weft_endpoint *endpoint,
				 const struct weft_address *address);
/* Finds or makes the peer. NULL when memory is out. */
struct weft_peer *weft_peer_get(struct weft_endpoint *endpoint, const struct weft_address *address);
/* Frees the peer if nothing refers to it. */
void weft_peer_release(struct weft_peer *peer);

int weft_peer_route_slowly(struct weft_endpoint *endpoint, fi_addr_t address,
			   struct weft_peer **peer);
/* The peer's place in the AV, or FI_ADDR_NOTAVAIL. */
fi_addr_t weft_peer_source(struct weft_peer *peer);

weft_inline struct weft_peer *weft_peer_routed(const struct weft_endpoint *endpoint,
					       fi_addr_t address)
{
	return weft_likely(address < endpoint->route_count) ? endpoint->routes[address] : NULL;
}

/* Also under a named AV, where the route may be out of date. */
weft_inline struct weft_peer *weft_peer_at(const struct weft_endpoint *endpoint, fi_addr_t index)
{
	return index < endpoint->route_room ? endpoint->routes[index] : NULL;
}

#define WEFT_PEER_NAME_SIZE 96

/* Writes words for the log into `name`, and returns that. */
const char *weft_peer_name(const struct weft_peer *peer, char name[WEFT_PEER_NAME_SIZE]);

/* Brings `packets_sent` up to date. */
void weft_peers_count_packets(struct weft_endpoint *endpoint);

/* Starts a link. If that cannot be done, the peer is `failing` afterwards. */
void weft_peer_connect(struct weft_peer *peer);
void weft_peer_adopt_link(struct weft_peer *peer, struct weft_link *link);
/* Has the next progress close the link and fail the peer's operations. */
void weft_peer_doom(struct weft_peer *peer, int error, const char *why);

/* Whether a peer without a link is worth an attempt to connect. */
weft_inline bool weft_peer_may_connect(const struct weft_peer *peer)
{
	return !peer->link && !peer->failing &&
	       (!peer->error || weft_address_is_well_known(&peer->address));
}

weft_inline void weft_peer_mark_busy(struct weft_peer *peer)
{
	weft_list_enlist(&peer->endpoint->domain->busy_peers, &peer->busy_entry);
}

/* Whether nothing stands before a new operation. */
weft_inline bool weft_peer_is_clear(const struct weft_peer *peer)
{
	return weft_list_empty(&peer->backlog) && weft_list_empty(&peer->withheld) &&
	       peer->flow == WEFT_FLOW_OPEN && !peer->offers_in_doubt &&
	       !(peer->loose && (peer->endpoint->orders & WEFT_ORDERS_AFTER_RMA));
}

/* Follows any change to what `clear_link` depends on. */
weft_inline void weft_peer_refresh(struct weft_peer *peer)
{
	bool clear =
		peer->link && peer->link->durable && !peer->failing && weft_peer_is_clear(peer);

	peer->clear_link = clear ? peer->link : NULL;
}

/* Packets that the statistics lack. Counting each as it goes would cost the inline paths a store.
 */
weft_inline uint32_t weft_peer_uncounted(const struct weft_peer *peer)
{
	const struct weft_ring_writer *ring = &peer->link->ring;

	return (ring->lines ? ring->sequence - 1 : peer->commits) - peer->counted_packets;
}

weft_inline void weft_peer_count_packets(struct weft_peer *peer)
{
	uint32_t packets = peer->link ? weft_peer_uncounted(peer) : 0;

	peer->counted_packets += packets;
	peer->endpoint->stats.packets_sent += packets;
}

weft_inline void weft_peer_commit(struct weft_peer *peer, uint16_t kind, size_t length,
				  unsigned flags)
{
	peer->commits++;
	weft_link_commit(peer->link, kind, length, flags);
}

#endif
