/*
 * The handshake. rdma_cm finds the path and carries the messages, while the queue pair stays ours,
 * on our own context and with our own timers.
 */
#include "verbs/connect.h"

#include "base/log.h"
#include "verbs/ping.h"
#include "verbs/send.h"
#include "verbs/settings.h"

#include <stdlib.h>
#include <string.h>

#define MOST_READS 16
/* Reasons for a rejection, from the InfiniBand specification. */
#define REJECTED_NO_LISTENER 8

static const char no_route[] =
	"the peer is on another host, and no RDMA device leads there (see FI_WEFT_VERBS_DEVICE)";

/* An event of rdma_cm, copied so that its identifier can be destroyed at once. */
struct message {
	struct rdma_cm_id *id;
	enum rdma_cm_event_type type;
	int status;
	struct rdma_conn_param depths; /* as the peer's numbers bound ours */
	union {
		struct verbs_request request;
		struct verbs_reply reply;
	};
};

struct call {
	struct message message;
	struct verbs_port *port;
	struct weft_list entry;
};

/* `bounds` is NULL until the peer has spoken. */
static struct rdma_conn_param parameters_of(const struct verbs_link *link,
					    const struct rdma_conn_param *bounds)
{
	const struct ibv_device_attr *limits = &link->domain->adapter->limits;

	return (struct rdma_conn_param){
		.responder_resources = weft_min(limits->max_qp_rd_atom,
						bounds ? bounds->responder_resources : MOST_READS),
		.initiator_depth = weft_min(limits->max_qp_init_rd_atom,
					    bounds ? bounds->initiator_depth : MOST_READS),
		.srq = 1,
		.qp_num = link->number,
	};
}

static void break_on_errno(struct verbs_link *link, int error)
{
	weft_verbs_break_link(link, -error, weft_errno_text(error));
}

static void become_ready(struct verbs_link *link)
{
	link->state = VERBS_READY;
	link->base.opening = false;
	link->heard = true;
	weft_verbs_drop_id(&link->ping);
	weft_verbs_make_due(link);
}

static uint32_t terms_of(const struct verbs_link *link)
{
	return link->granted | (link->pulse.qp ? link->pulse.qp->qp_num << VERBS_PULSE_SHIFT : 0);
}

/* The loopback address leads to no device, so the device's own stands in for it. */
static const struct in6_addr *destination_of(const struct verbs_link *link)
{
	const struct in6_addr *ip = &link->peer.ip;

	return IN6_IS_ADDR_UNSPECIFIED(ip) || weft_ip_is_loopback(ip) ? &link->port->ip : ip;
}

void weft_verbs_call(struct verbs_link *link)
{
	int error = weft_verbs_resolve(link, destination_of(link), link->peer.port, &link->id);

	link->state = VERBS_RESOLVING;
	if (error && link->id)
		weft_verbs_break_link(link, -FI_EHOSTUNREACH, no_route);
	else if (error)
		break_on_errno(link, -error);
}

int weft_verbs_connect(struct weft_port *port, const struct weft_address *peer,
		       struct weft_link **connected, const char **why)
{
	struct verbs_link *link;
	int error;

	if (!peer->port) {
		*why = "the peer cannot be reached through shared memory, and has no RDMA device";
		return -FI_EHOSTUNREACH;
	}
	error = weft_verbs_create_link(verbs_port_of(port), peer, &link, why);
	if (error)
		return error;
	link->base.opening = true;
	weft_verbs_call(link);
	*connected = &link->base;
	return 0;
}

void weft_verbs_give_up_calling(struct verbs_link *link)
{
	weft_verbs_break_link(
		link, -FI_EHOSTUNREACH,
		"the peer did not answer the request for an RDMA connection: its host "
		"or the network is down (see FI_WEFT_VERBS_TIMEOUT)");
}

static void send_request(struct verbs_link *link)
{
	struct rdma_conn_param parameters = parameters_of(link, NULL);
	struct verbs_request request = { .token = link->peer.token,
					 .id = link->peer.id,
					 .terms = terms_of(link) };

	memcpy(request.source, &link->port->address, sizeof(request.source));
	parameters.private_data = &request;
	parameters.private_data_len = sizeof(request);
	link->state = VERBS_CALLING;
	if (rdma_connect(link->id, &parameters))
		break_on_errno(link, errno);
}

static void take_acceptance(struct verbs_link *link, const struct message *message)
{
	struct rdma_conn_param parameters = parameters_of(link, &message->depths);
	int error;

	if (message->reply.verdict != VERBS_ACCEPTED ||
	    !(message->reply.terms & VERBS_CREDIT_LIMIT_MASK)) {
		weft_verbs_break_link(link, -FI_ECONNREFUSED,
				      "what listens at the peer's address is no weft endpoint");
		return;
	}
	error = weft_verbs_start_link(link, link->id, &parameters, message->reply.terms, false);
	if (!error && rdma_establish(link->id))
		error = -errno;
	if (error)
		break_on_errno(link, -error);
	else
		become_ready(link);
}

/* NULL if the peer may yet accept. */
static const char *explain_rejection(const struct verbs_link *link, const struct message *message)
{
	uint64_t waited = weft_now() - link->since;

	if (link->state != VERBS_CALLING)
		return "the peer went away while it was connecting";
	/* A client may start before its server has opened the service. */
	if (message->status == REJECTED_NO_LISTENER)
		return weft_address_is_well_known(&link->peer) && waited < weft_verbs_timeout() &&
				       !link->parting
			       ? NULL
			       : "no endpoint listens at the peer's address: it has closed or died";
	switch (message->reply.verdict) {
	case VERBS_WRONG_TOKEN:
		return "the peer's address is stale or wrong: another endpoint listens there";
	case VERBS_WRONG_VERSION:
		return "the peer runs a different version of weft";
	case VERBS_EXHAUSTED:
		return waited < WEFT_SHORTAGE_PATIENCE && !link->parting
			       ? NULL
			       : "the peer has no resources for an RDMA connection: raise its "
				 "ulimit -l";
	default:
		/* The peer needs up to the timeout to find that an older link of ours is dead. */
		if (link->parting || waited > 3 * weft_verbs_timeout())
			return "the peer keeps refusing the RDMA connection";
		return NULL;
	}
}

static void take_rejection(struct verbs_link *link, const struct message *message)
{
	const char *why = explain_rejection(link, message);

	if (why) {
		weft_verbs_break_link(link, -FI_ECONNREFUSED, why);
		return;
	}
	weft_verbs_drop_id(&link->id);
	link->state = VERBS_WAITING;
	link->heard = true;
}

static void advance(struct verbs_link *link, const struct message *message)
{
	switch (message->type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		if (rdma_resolve_route(link->id, weft_verbs_timeout_in_milliseconds()))
			weft_verbs_break_link(link, -FI_EHOSTUNREACH, no_route);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		send_request(link);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		take_acceptance(link, message);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		become_ready(link);
		break;
	case RDMA_CM_EVENT_REJECTED:
		take_rejection(link, message);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		weft_verbs_break_link(link, -FI_EHOSTUNREACH, no_route);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_CONNECT_ERROR:
		weft_verbs_give_up_calling(link);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		weft_verbs_break_link(link, -FI_ECONNRESET,
				      "the peer died, or dropped the RDMA connection");
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		weft_verbs_break_link(link, -FI_ENETDOWN, "the RDMA device was removed");
		break;
	default:
		break;
	}
}

static void reject(struct rdma_cm_id *id, enum verbs_verdict verdict)
{
	struct verbs_reply reply = { .verdict = verdict };

	rdma_reject(id, &reply, sizeof(reply));
	rdma_destroy_id(id);
}

static void keep_call(struct verbs_port *port, const struct message *message)
{
	struct call *call = malloc(sizeof(*call));

	if (!call) {
		reject(message->id, VERBS_EXHAUSTED);
		return;
	}
	*call = (struct call){ .message = *message, .port = port };
	weft_list_append(&port->domain->calls, &call->entry);
}

/* Only a link's identifier has a context. */
static struct verbs_port *port_of_listener(struct verbs_domain *domain, struct rdma_cm_id *listener)
{
	struct verbs_port *port;

	weft_list_for_each(port, &domain->ports, entry)
		if (port->listener == listener)
			return port;
	return NULL;
}

void weft_verbs_read_channel(struct verbs_domain *domain)
{
	struct rdma_cm_event *event;

	while (!rdma_get_cm_event(domain->channel, &event)) {
		struct message message = { .id = event->id,
					   .type = event->event,
					   .status = event->status,
					   .depths = event->param.conn };
		struct rdma_cm_id *listener = event->listen_id;
		struct verbs_link *link = event->id->context;

		if (event->param.conn.private_data)
			memcpy(&message.request, event->param.conn.private_data,
			       weft_min(event->param.conn.private_data_len,
					sizeof(message.request)));
		rdma_ack_cm_event(event);
		if (message.type == RDMA_CM_EVENT_CONNECT_REQUEST)
			keep_call(port_of_listener(domain, listener), &message);
		else if (link && message.id == link->ping)
			weft_verbs_advance_ping(link, message.type);
		else if (link && link->state != VERBS_BROKEN)
			advance(link, &message);
	}
}

static bool is_from_this_host(struct rdma_cm_id *id)
{
	struct weft_address caller = { 0 };

	return weft_address_from_socket(&caller, rdma_get_peer_addr(id)) &&
	       weft_address_is_local(&caller);
}

static enum verbs_verdict vet(const struct verbs_port *port, const struct message *message,
			      const struct weft_address *caller)
{
	const struct verbs_request *request = &message->request;

	if (!weft_address_is_valid(caller) || !(request->terms & VERBS_CREDIT_LIMIT_MASK))
		return VERBS_WRONG_VERSION;
	if (request->token != port->address.token || request->id != port->address.id ||
	    (port->host_only && !is_from_this_host(message->id)))
		return VERBS_WRONG_TOKEN;
	return VERBS_ACCEPTED;
}

/*
 * Gives the link the request's identifier, in place of any of its own. The peer's kernel ends a
 * connection whose queue pair it meets in another request, so one that has called is replaced.
 */
static void take_up(struct verbs_link *link, const struct message *message)
{
	int error = link->state == VERBS_CALLING ? weft_verbs_renumber_link(link) : 0;
	struct rdma_conn_param parameters = parameters_of(link, &message->depths);
	struct verbs_reply reply = { .verdict = VERBS_ACCEPTED, .terms = terms_of(link) };

	weft_verbs_drop_id(&link->id);
	link->id = message->id;
	link->id->context = link;
	link->state = VERBS_ANSWERED;
	link->base.opening = false;
	parameters.private_data = &reply;
	parameters.private_data_len = sizeof(reply);
	if (!error)
		error = weft_verbs_start_link(link, link->id, &parameters, message->request.terms,
					      false);
	if (!error && rdma_accept(link->id, &parameters))
		error = -errno;
	if (error)
		break_on_errno(link, -error);
}

/* rdma_cm cannot join a queue pair to itself, so the request serves only to find the path. */
static void loop_back(struct verbs_link *link, const struct message *message)
{
	struct rdma_conn_param parameters = parameters_of(link, NULL);
	int error;

	parameters.initiator_depth = parameters.responder_resources =
		weft_min(parameters.initiator_depth, parameters.responder_resources);
	error = weft_verbs_start_link(link, message->id, &parameters, link->granted, true);
	weft_verbs_drop_id(&link->id);
	if (error)
		break_on_errno(link, -error);
	else
		become_ready(link);
}

/*
 * Of two requests that cross, that from the lower address wins. A request that finds a working
 * link is the loser of such a race, or comes from a peer that has restarted and will call again.
 */
static enum verbs_verdict settle(struct verbs_link *link, const struct message *message)
{
	int order = memcmp(message->request.source, &link->port->address, VERBS_ADDRESS_SIZE);

	if (link->state == VERBS_READY) {
		weft_verbs_probe(link);
	} else if (!order) {
		if (link->state == VERBS_CALLING)
			loop_back(link, message);
	} else if (link->state < VERBS_CALLING || (link->state == VERBS_CALLING && order < 0)) {
		take_up(link, message);
		return VERBS_ACCEPTED;
	}
	return VERBS_BUSY;
}

static enum verbs_verdict answer(struct verbs_port *port, const struct message *message)
{
	struct weft_address caller = { 0 };
	enum verbs_verdict verdict;
	struct weft_link *existing;
	struct verbs_link *link;
	const char *why;
	int error;

	memcpy(&caller, message->request.source, VERBS_ADDRESS_SIZE);
	verdict = vet(port, message, &caller);
	if (verdict != VERBS_ACCEPTED) {
		weft_warn("refused an RDMA connection with the wrong %s",
			  verdict == VERBS_WRONG_TOKEN ? "token" : "wire version");
		return verdict;
	}
	existing = port->base.upcalls->find_link(&port->base, &caller);
	if (existing)
		return existing->transport == port->base.device->transport
			       ? settle(verbs_link_of(existing), message)
			       : VERBS_BUSY;
	if (weft_verbs_create_link(port, &caller, &link, &why))
		return VERBS_EXHAUSTED;
	error = port->base.upcalls->accepted(&port->base, &caller, &link->base);
	if (error) {
		weft_verbs_destroy_link(link);
		return error == -FI_ESHUTDOWN ? VERBS_WRONG_TOKEN : VERBS_EXHAUSTED;
	}
	take_up(link, message);
	return VERBS_ACCEPTED;
}

static void end_call(struct call *call, enum verbs_verdict verdict)
{
	if (verdict != VERBS_ACCEPTED)
		reject(call->message.id, verdict);
	weft_list_unlink(&call->entry);
	free(call);
}

void weft_verbs_answer_calls(struct verbs_domain *domain)
{
	struct call *call;

	weft_list_for_each_safe(call, &domain->calls, entry)
		if (call->port->started)
			end_call(call, answer(call->port, &call->message));
}

void weft_verbs_drop_calls(struct verbs_port *port)
{
	struct call *call;

	weft_list_for_each_safe(call, &port->domain->calls, entry)
		if (call->port == port)
			end_call(call, VERBS_UNSTATED);
}
