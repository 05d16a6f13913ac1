/* An endpoint, and the contexts through which it transmits and receives. */
#ifndef WEFT_CORE_ENDPOINT_H
#define WEFT_CORE_ENDPOINT_H

#include "core/domain.h"
#include "core/limits.h"

struct weft_tx {
	struct weft_domain *domain;
	struct weft_endpoint *endpoint;
	struct weft_cq *cq;
	struct weft_counter *send_counter;
	struct weft_counter *read_counter;
	struct weft_counter *write_counter;
	size_t under_way;
};

struct weft_rx {
	struct weft_endpoint *endpoint;
	struct weft_matcher *matcher;
	struct weft_cq *cq;
	struct weft_counter *receive_counter;
	struct weft_counter *remote_read_counter;
	struct weft_counter *remote_write_counter;
	uint64_t forced_flags; /* FI_COMPLETION unless completions are selective */
	uint64_t source_caps;  /* FI_SOURCE, FI_SOURCE_ERR */
};

/* The bound on one kind of memory that an endpoint holds for its application. See flow.h. */
struct weft_account {
	size_t allowance;
	unsigned stalled_ticks;
	bool relieved; /* since the last tick, the application has made room */
	bool at_ceiling;
};

enum weft_account_kind {
	WEFT_ACCOUNT_MESSAGES, /* that no receive has matched */
	WEFT_ACCOUNT_EVENTS,   /* completions that peers have caused, and nobody has read */
	WEFT_ACCOUNT_SENDS,    /* that wait for their receiver */
	WEFT_ACCOUNTS,
};

/* For the user only: nothing is decided by these. */
struct weft_stats {
	uint64_t packets_sent; /* lags; see weft_stats_collect */
	uint64_t packets_received;
	uint64_t mapped_bytes;
	uint64_t copied_bytes;
	uint64_t streamed_bytes;
	uint64_t links[WEFT_TRANSPORT_LIMIT];
};

struct weft_endpoint {
	struct weft_connection **routes; /* by AV index; NULL until first used */
	/* `route_room`, or 0 for a named AV, whose entries other processes may change. */
	size_t route_count;
	struct weft_rx *rx;
	size_t rx_count;
	uint64_t orders;
	struct weft_stats stats;

	struct weft_domain *domain;
	struct weft_list entry;
	struct weft_address address;
	uint64_t key;                                      /* from its auth_key, or 0 */
	struct weft_port *ports[WEFT_TRANSPORT_LIMIT + 1]; /* ends with NULL */
	struct weft_matcher *own_matchers; /* one for each `rx`, unless that shares another */
	struct weft_address_table *table;
	struct weft_list table_entry;
	size_t route_room;     /* 0 until the endpoint is enabled */
	unsigned context_bits; /* high bits of an fi_addr_t that name a receive context */
	bool enabled;
	bool closing;
	bool overdue; /* its close has waited long enough for flow control */
	bool kept;    /* the process is exiting, and a close must not free it */

	struct weft_list connections;
	struct weft_hash connection_index;
	struct weft_hash rendezvous; /* sends that wait for their receiver, by id */

	size_t unexpected_bytes;
	size_t waiting_sends; /* offered or withheld */
	struct weft_account accounts[WEFT_ACCOUNTS];
	uint64_t reads_at_tick; /* of its completion queues */
	size_t header_room;     /* the part of the messages' allowance that payloads may not use */
	uint8_t message_flow;   /* enum weft_flow for the peers that hold their share of it */
	bool was_refused;       /* since the last tick, flow control has turned a post away */
	struct weft_list throttled; /* peers */
	struct weft_list unfetched; /* small messages whose payload is still with the sender */
	struct weft_list throttling_entry;
	/* Turns a source address into the application's format. */
	size_t (*export_address)(const struct weft_domain *domain,
				 const struct weft_address *address, void *external);
};

/*
 * The transports see every token with the key mixed in, so each admits only callers that have
 * both. The same step takes the key out again.
 */
static inline struct weft_address weft_endpoint_mix_key(const struct weft_endpoint *endpoint,
							const struct weft_address *address)
{
	struct weft_address mixed = *address;

	mixed.token ^= endpoint->key;
	return mixed;
}

#endif
