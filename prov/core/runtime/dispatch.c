/* Hands each packet and each event of a link to the protocol that it belongs to. */
#include "core/runtime/dispatch.h"

#include "core/message/arrival.h"
#include "core/message/assembly.h"
#include "core/message/pull.h"
#include "core/message/rendezvous.h"
#include "core/message/send.h"
#include "core/rma/grant.h"
#include "core/rma/import.h"
#include "core/rma/initiator.h"
#include "core/rma/request.h"
#include "core/rma/target.h"
#include "core/runtime/backlog.h"
#include "core/runtime/failure.h"

/* All but whole messages, which are spared the indirect call. */
static const struct {
	int (*handle)(struct weft_connection *connection, uint16_t kind, const void *packet,
		      size_t length);
	bool urgent;
} handlers[WEFT_KINDS] = {
	[WEFT_START] = { weft_assembly_on_start, false },
	[WEFT_PART] = { weft_assembly_on_part, false },
	[WEFT_RTS] = { weft_arrival_on_rts, true },
	[WEFT_CTS] = { weft_rendezvous_on_cts, true },
	[WEFT_DATA] = { weft_pull_on_data, true },
	[WEFT_FIN] = { weft_rendezvous_on_fin, false },
	[WEFT_UNMATCHED] = { weft_rendezvous_on_unmatched, true },
	[WEFT_FLOW] = { weft_backlog_on_flow, true },
	[WEFT_REQUEST] = { weft_target_on_request, true },
	[WEFT_MORE] = { weft_target_on_more, true },
	[WEFT_ACK] = { weft_request_on_ack, false },
	[WEFT_RESULT] = { weft_request_on_result, false },
	[WEFT_REFUSAL] = { weft_request_on_refusal, false },
	[WEFT_ASK] = { weft_grant_on_ask, true },
	[WEFT_GRANT] = { weft_rma_on_grant, true },
	[WEFT_REVOKE] = { weft_import_on_revoke, true },
	[WEFT_RELEASE] = { weft_grant_on_release, true },
};

static int deliver(struct weft_link *link, uint16_t kind, const void *packet, size_t length)
{
	struct weft_connection *connection = link->owner;
	struct weft_endpoint *endpoint = connection->endpoint;
	unsigned type = kind & WEFT_KIND_MASK;

	endpoint->stats.packets_received++;
	if (weft_unlikely(type >= WEFT_KINDS ||
			  (size_t)kind >> WEFT_KIND_CONTEXT_SHIFT >= endpoint->rx_count))
		return WEFT_MALFORMED;
	if (type == WEFT_MESSAGE)
		return weft_arrival_on_message(connection, kind, packet, length);
	if (handlers[type].urgent)
		weft_count(&endpoint->domain->urgent_work);
	return handlers[type].handle(connection, kind, packet, length);
}

static void *place(struct weft_link *link, uint16_t kind, size_t *length)
{
	struct iovec run = { 0 };

	if (kind == WEFT_DATA)
		run = weft_pull_next_run(link->owner);
	else if (kind == WEFT_MORE)
		run = weft_target_next_run(link->owner);
	else if (kind == WEFT_RESULT)
		run = weft_request_next_run(link->owner);
	if (!run.iov_len)
		return NULL;
	*length = weft_min(*length, run.iov_len);
	return run.iov_base;
}

static void confirmed(struct weft_link *link)
{
	weft_send_confirmed(link->owner);
}

static void established(struct weft_link *link)
{
	struct weft_connection *connection = link->owner;

	link->durable = true;
	weft_send_all_confirmed(connection);
	weft_connection_refresh(connection);
}

static void mapped(struct weft_link *link, uint64_t cookie,
		   const struct weft_descriptor *descriptor, const struct weft_mapping *mapping)
{
	weft_import_mapped(link->owner, cookie, descriptor, mapping);
}

static struct weft_link *find_link(struct weft_port *port, const struct weft_address *address)
{
	struct weft_address peer = weft_endpoint_mix_key(port->owner, address);
	struct weft_connection *connection = weft_connection_find(port->owner, &peer);

	return connection ? connection->link : NULL;
}

/* The peer has found that the better transport does not connect, and would refuse it by now. */
static bool gives_way(struct weft_connection *connection, const struct weft_link *successor)
{
	struct weft_link *link = connection->link;

	if (connection->state != WEFT_LINKED || !link->opening ||
	    link->transport->id >= successor->transport->id ||
	    (link->transport->part && !link->transport->part(link, false)))
		return false;
	weft_connection_drop_link(connection, "the peer has done so");
	link->transport->close_link(link, false);
	return true;
}

static int accepted(struct weft_port *port, const struct weft_address *address,
		    struct weft_link *link)
{
	struct weft_endpoint *endpoint = port->owner;
	struct weft_address peer = weft_endpoint_mix_key(endpoint, address);
	struct weft_connection *connection;

	if (endpoint->closing)
		return -FI_ESHUTDOWN;
	connection = weft_connection_get(endpoint, &peer);
	if (!connection)
		return -FI_ENOMEM;
	if (connection->link && !gives_way(connection, link))
		return -FI_EISCONN;
	weft_connection_adopt_link(connection, link);
	return 0;
}

const struct weft_upcalls weft_core_upcalls = {
	.find_link = find_link,
	.accepted = accepted,
	.deliver = deliver,
	.place = place,
	.confirmed = confirmed,
	.established = established,
	.mapped = mapped,
	.failed = weft_failure_link_lost,
};
