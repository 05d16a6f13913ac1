/*
 * All that an endpoint has under way with one peer. It outlives its link, and owns the state of
 * every protocol, each in a struct that only the named file changes.
 */
#ifndef WEFT_CONNECTION_CONNECTION_H
#define WEFT_CONNECTION_CONNECTION_H

#include "core/endpoint.h"
#include "core/wire.h"

enum weft_connection_state {
	WEFT_IDLE,   /* without a link; its next use asks for one */
	WEFT_FAILED, /* without a link, and posts fail with its error */
	WEFT_LINKED, /* the link may still be opening */
	WEFT_BROKEN, /* its error has yet to reach its operations, and it may still have the link */
	WEFT_RETRYING, /* without a link, to a service that has yet to start */
};

/* order.h: what later operations could overtake. */
struct weft_order {
	bool messages_unanswered; /* a message has gone, and no request since */
	size_t unordered;         /* RMA whose data moves outside the order of the packets */
	size_t fetching;          /* requests with a result to come */
	size_t unplaced;          /* rendezvous that may yet fill a posted receive */
};

/* runtime/backlog.c: operations that have not been sent in full. */
struct weft_backlog {
	struct weft_list queue;    /* in the order of posting */
	struct weft_list withheld; /* by the peer's flow control; older than `queue` */
	size_t barriers;           /* withheld operations that nothing may pass */
	size_t early_injects;      /* queued while the link was opening */
};

/* outbox.c */
struct weft_outbox {
	struct weft_list items;
	uint32_t acks_owed;
};

/* flow.c. Both flows are sets of enum weft_flow. */
struct weft_flow_state {
	uint8_t obeyed;           /* the peer's demand on us */
	uint8_t imposed;          /* ours on the peer */
	uint32_t packets_at_poll; /* the link's count when a post last made progress */
	size_t unexpected_bytes;
	struct weft_list throttled_entry;
};

/* message/send.c and rendezvous.c */
struct weft_sends {
	struct weft_list confirming; /* eager ones that a link which is not durable still holds */
	struct weft_list rendezvous;
	size_t unconfirmed_injects;
	struct weft_tx *injector; /* of the last of them */
	uint64_t injected_flags;
};

/* message/pull.c and assembly.c: payloads that are arriving. */
struct weft_arrivals {
	struct weft_list copying;
	struct weft_list streaming; /* in the order of their data */
	struct weft_assembly *assembly;
};

/* rma/request.c, initiator.c and target.c */
struct weft_requests {
	struct weft_list awaiting; /* ours, in the order of their answers */
	struct weft_list copying;
	struct weft_incoming *incoming; /* the peer's, while its body is arriving */
};

#define WEFT_RECENT_IMPORTS 4

/* rma/import.c */
struct weft_imports {
	struct weft_import *recent[WEFT_RECENT_IMPORTS]; /* settled ones, for the inline paths */
	struct weft_list live;
	struct weft_list kept; /* revoked, but the application has a pointer into them */
	struct weft_hash index;
	size_t ask_pause;
	unsigned maps_asked;
	/* The last one that was denied when the application wanted a pointer. */
	int denied_error;
	uint64_t denied_key;
};

/* rma/grant.c */
struct weft_grants {
	struct weft_list live;
	struct weft_list revoked;
};

/* runtime/failure.c */
struct weft_failure {
	int error; /* 0 while idle or linked */
	const char *why;
};

/* runtime/failure.c: the wait for a service that has yet to start, from the first attempt. */
struct weft_retry {
	uint64_t time;
	uint64_t give_up_time;
};

struct weft_connection {
	/* `link`, while that is `inlined` and durable and no new operation has to queue. */
	struct weft_link *inline_link;
	struct weft_link *link;
	struct weft_endpoint *endpoint;
	/* The endpoint's first receive context and its matcher: two loads less for a message. */
	struct weft_rx *rx;
	struct weft_matcher *matcher;
	enum weft_connection_state state;
	uint32_t epoch; /* links lost; what the peer said in an earlier epoch is void */

	struct weft_order order;
	struct weft_imports imports;
	struct weft_requests requests;
	struct weft_outbox outbox;
	struct weft_backlog backlog;
	struct weft_flow_state flow;
	struct weft_sends sends;
	struct weft_arrivals arrivals;
	struct weft_grants grants;
	struct weft_failure failure;
	struct weft_retry retry;

	bool is_self;
	uint32_t counted_packets; /* the link's count when the statistics last took it */
	size_t routes;            /* AV entries that lead to it */
	size_t references;        /* unexpected messages from it, and triggered operations for it */
	fi_addr_t index;
	struct weft_list entry;
	struct weft_list busy_entry;
	struct weft_hash_node node;
	struct weft_identity identity;
	struct weft_address address;
};

struct weft_connection *weft_connection_find(struct weft_endpoint *endpoint,
					     const struct weft_address *address);
/* Finds or makes the peer. NULL when memory is out. */
struct weft_connection *weft_connection_get(struct weft_endpoint *endpoint,
					    const struct weft_address *address);
/* Frees the peer if nothing refers to it. */
void weft_connection_release(struct weft_connection *connection);

int weft_connection_route_slowly(struct weft_endpoint *endpoint, fi_addr_t address,
				 struct weft_connection **connection);
/* The peer's place in the AV, or FI_ADDR_NOTAVAIL. */
fi_addr_t weft_connection_source(struct weft_connection *connection);

weft_inline struct weft_connection *weft_connection_routed(const struct weft_endpoint *endpoint,
							   fi_addr_t address)
{
	return weft_likely(address < endpoint->route_count) ? endpoint->routes[address] : NULL;
}

/* Also under a named AV, where the route may be out of date. */
weft_inline struct weft_connection *weft_connection_at(const struct weft_endpoint *endpoint,
						       fi_addr_t index)
{
	return index < endpoint->route_room ? endpoint->routes[index] : NULL;
}

#define WEFT_CONNECTION_NAME_SIZE 96

/* Writes words for the log into `name`, and returns that. */
const char *weft_connection_name(const struct weft_connection *connection,
				 char name[WEFT_CONNECTION_NAME_SIZE]);

/* Starts a link. If that cannot be done, the connection is broken afterwards. */
void weft_connection_open_link(struct weft_connection *connection);
/* The same with the transports after that of a link which failed while it was opening. */
void weft_connection_fall_back(struct weft_connection *connection, int error, const char *why);
/* Forgets a link that is still opening. What waited for it goes on waiting. */
void weft_connection_drop_link(struct weft_connection *connection, const char *why);
void weft_connection_adopt_link(struct weft_connection *connection, struct weft_link *link);
/* Has the next progress close the link and fail the peer's operations. */
void weft_connection_break(struct weft_connection *connection, int error, const char *why);

/* Whether progress has yet to settle its error. */
weft_inline bool weft_connection_is_failing(const struct weft_connection *connection)
{
	return connection->state >= WEFT_BROKEN;
}

/* A service may come back at its address; a private endpoint cannot. */
weft_inline bool weft_connection_may_connect(const struct weft_connection *connection)
{
	return connection->state == WEFT_IDLE ||
	       (connection->state == WEFT_FAILED && weft_address_is_service(&connection->address));
}

weft_inline struct weft_rx *weft_rx_of(const struct weft_connection *connection, uint16_t kind)
{
	return &connection->endpoint->rx[kind >> WEFT_KIND_CONTEXT_SHIFT];
}

weft_inline void weft_connection_mark_busy(struct weft_connection *connection)
{
	weft_list_enlist(&connection->endpoint->domain->busy_connections, &connection->busy_entry);
}

/* Whether nothing stands before a new operation. */
weft_inline bool weft_connection_is_clear(const struct weft_connection *connection)
{
	return weft_list_empty(&connection->backlog.queue) &&
	       weft_list_empty(&connection->backlog.withheld) &&
	       connection->flow.obeyed == WEFT_FLOW_OPEN && !connection->order.unplaced &&
	       !(connection->order.unordered &&
		 (connection->endpoint->orders & WEFT_ORDERS_AFTER_RMA));
}

/* Follows any change to what `inline_link` depends on. */
weft_inline void weft_connection_refresh(struct weft_connection *connection)
{
	bool open = connection->state == WEFT_LINKED && connection->link->inlined &&
		    connection->link->durable;

	connection->inline_link =
		open && weft_connection_is_clear(connection) ? connection->link : NULL;
}

#endif
