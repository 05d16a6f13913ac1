/* The calls of librdmacm, and the provider's choice of device. No call leaves the process. */
#include "device.h"

#include "base/list.h"
#include "verbs/interface.h"

#include <string.h>
#include <sys/eventfd.h>

/* Bytes of private data on InfiniBand and RoCE. */
#define REQUEST_ROOM 56
#define REJECTION_ROOM 148
#define REPLY_ROOM 196

enum phase {
	IDLE,
	LISTENING,
	FINDING_ADDRESS,
	HAS_ADDRESS,
	FINDING_ROUTE,
	HAS_ROUTE,
	CALLING,
	HAS_REPLY,
	CALLED,
	ANSWERED,
	CONNECTED,
	ENDED,
};

static const struct {
	enum phase next;
	enum rdma_cm_event_type well, badly[2];
} courses[ENDED + 1] = {
	[FINDING_ADDRESS] = { HAS_ADDRESS,
			      RDMA_CM_EVENT_ADDR_RESOLVED,
			      { RDMA_CM_EVENT_ADDR_ERROR, RDMA_CM_EVENT_DEVICE_REMOVAL } },
	[FINDING_ROUTE] = { HAS_ROUTE,
			    RDMA_CM_EVENT_ROUTE_RESOLVED,
			    { RDMA_CM_EVENT_ROUTE_ERROR, RDMA_CM_EVENT_DEVICE_REMOVAL } },
	[CALLING] = { HAS_REPLY,
		      RDMA_CM_EVENT_CONNECT_RESPONSE,
		      { RDMA_CM_EVENT_UNREACHABLE, RDMA_CM_EVENT_REJECTED } },
	[ANSWERED] = { CONNECTED,
		       RDMA_CM_EVENT_ESTABLISHED,
		       { RDMA_CM_EVENT_UNREACHABLE, RDMA_CM_EVENT_REJECTED } },
	[CONNECTED] = { CONNECTED,
			RDMA_CM_EVENT_ADDR_CHANGE,
			{ RDMA_CM_EVENT_DISCONNECTED, RDMA_CM_EVENT_REJECTED } },
};

struct identifier {
	struct rdma_cm_id base;
	enum phase phase;
	struct weft_list entry;
};

struct event {
	struct rdma_cm_event base;
	struct weft_list entry;
	uint8_t data[];
};

static struct weft_list identifiers = { &identifiers, &identifiers };
static struct weft_list events = { &events, &events };
static struct event *unacknowledged;

static int move(struct rdma_cm_id *id, enum phase from, enum phase to)
{
	struct identifier *identifier = (struct identifier *)id;

	if (identifier->phase == ENDED) {
		errno = EINVAL;
		return -1;
	}
	REQUIRE(identifier->phase == from);
	identifier->phase = to;
	return 0;
}

static struct event *add_event(struct identifier *identifier, enum rdma_cm_event_type type,
			       const void *data, uint8_t length)
{
	struct event *event = calloc(1, sizeof(*event) + length);

	event->base = (struct rdma_cm_event){ .id = &identifier->base, .event = type };
	if (length)
		event->base.param.conn.private_data = memcpy(event->data, data, length);
	event->base.param.conn.private_data_len = length;
	event->base.param.conn.responder_resources = UINT8_MAX;
	event->base.param.conn.initiator_depth = UINT8_MAX;
	weft_list_append(&events, &event->entry);
	return event;
}

void manager_advance(uint8_t choice, bool well, int status, const void *data, uint8_t length)
{
	struct identifier *identifier, *chosen = NULL;
	int left = choice / 2;
	enum phase phase;

	weft_list_for_each(identifier, &identifiers, entry)
		if (courses[identifier->phase].next && left-- >= 0)
			chosen = identifier;
	if (!chosen)
		return;
	phase = chosen->phase;
	chosen->phase = well ? courses[phase].next : ENDED;
	add_event(chosen, well ? courses[phase].well : courses[phase].badly[choice % 2], data,
		  phase == CALLING ? length : 0)
		->base.status = well ? 0 : status;
}

void manager_request(const void *data, uint8_t length, uint8_t depths)
{
	struct identifier *listener = weft_list_first(&identifiers, struct identifier, entry);
	struct rdma_cm_id *id;
	struct event *event;

	REQUIRE(listener->phase == LISTENING);
	rdma_create_id(NULL, &id, listener->base.context, RDMA_PS_TCP);
	move(id, IDLE, CALLED);
	id->route.addr.dst_sin.sin_family = AF_INET;
	event = add_event((struct identifier *)id, RDMA_CM_EVENT_CONNECT_REQUEST, data,
			  weft_min(length, REQUEST_ROOM));
	event->base.listen_id = &listener->base;
	event->base.param.conn.responder_resources -= depths;
	event->base.param.conn.initiator_depth -= depths;
}

bool weft_verbs_has_interface(void)
{
	return true;
}

int weft_verbs_choose_interface(weft_unused const struct in6_addr *wanted,
				weft_unused const char *device, struct verbs_interface *chosen)
{
	*chosen = (struct verbs_interface){
		"model", { .s6_addr = { [10] = 0xff, 0xff, IN_LOOPBACKNET, 0, 0, 1 } }
	};
	return 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): these replace librdmacm's
struct rdma_event_channel *rdma_create_event_channel(void)
{
	static struct rdma_event_channel channel;

	channel.fd = eventfd(0, 0);
	return &channel;
}

void rdma_destroy_event_channel(weft_unused struct rdma_event_channel *channel)
{
	REQUIRE(weft_list_empty(&identifiers) && weft_list_empty(&events));
}

int rdma_get_cm_event(weft_unused struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	REQUIRE(!unacknowledged);
	if (device_polls > 2 * DEVICE_PATIENCE)
		manager_advance(0, false, 0, NULL, 0);
	if (weft_list_empty(&events))
		return -1;
	unacknowledged = weft_container_of(weft_list_pop(&events), struct event, entry);
	*event = &unacknowledged->base;
	return 0;
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
	free(event);
	unacknowledged = NULL;
	return 0;
}

int rdma_create_id(weft_unused struct rdma_event_channel *channel, struct rdma_cm_id **id,
		   void *context, weft_unused enum rdma_port_space space)
{
	struct identifier *identifier = calloc(1, sizeof(*identifier));

	identifier->base.context = context;
	identifier->base.port_num = 1;
	weft_list_append(&identifiers, &identifier->entry);
	*id = &identifier->base;
	return 0;
}

static void free_identifier(struct rdma_cm_id *id)
{
	weft_list_unlink(&((struct identifier *)id)->entry);
	free(id);
}

/* The real call would wait for ever for the acknowledgement. */
int rdma_destroy_id(struct rdma_cm_id *id)
{
	struct event *event;

	REQUIRE(!unacknowledged);
	weft_list_for_each_safe(event, &events, entry) {
		if (event->base.id != id && event->base.listen_id != id)
			continue;
		if (event->base.listen_id == id)
			free_identifier(event->base.id);
		weft_list_unlink(&event->entry);
		free(event);
	}
	free_identifier(id);
	return 0;
}

int rdma_bind_addr(weft_unused struct rdma_cm_id *id, weft_unused struct sockaddr *address)
{
	return 0;
}

__be16 rdma_get_src_port(weft_unused struct rdma_cm_id *id)
{
	return htons(DEVICE_PORT);
}

int rdma_listen(struct rdma_cm_id *id, weft_unused int backlog)
{
	return move(id, IDLE, LISTENING);
}

int rdma_resolve_addr(struct rdma_cm_id *id, weft_unused struct sockaddr *source,
		      struct sockaddr *destination, weft_unused int timeout)
{
	id->route.addr.dst_storage = *(struct sockaddr_storage *)destination;
	return move(id, IDLE, FINDING_ADDRESS);
}

int rdma_resolve_route(struct rdma_cm_id *id, weft_unused int timeout)
{
	return move(id, HAS_ADDRESS, FINDING_ROUTE);
}

static void check_parameters(const struct rdma_conn_param *parameters, unsigned room)
{
	REQUIRE(parameters->private_data_len <= room &&
		parameters->initiator_depth <= DEVICE_READS &&
		parameters->responder_resources <= DEVICE_READS);
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *parameters)
{
	check_parameters(parameters, REQUEST_ROOM);
	return move(id, HAS_ROUTE, CALLING);
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *parameters)
{
	check_parameters(parameters, REPLY_ROOM);
	device_require_state(parameters->qp_num, IBV_QPS_RTS);
	return move(id, CALLED, ANSWERED);
}

int rdma_reject(struct rdma_cm_id *id, weft_unused const void *data, uint8_t length)
{
	REQUIRE(length <= REJECTION_ROOM);
	return move(id, CALLED, ENDED);
}

int rdma_establish(struct rdma_cm_id *id)
{
	return move(id, HAS_REPLY, CONNECTED);
}

int rdma_notify(struct rdma_cm_id *id, weft_unused enum ibv_event_type event)
{
	return ((struct identifier *)id)->phase == ANSWERED ? 0 : -1;
}

int rdma_init_qp_attr(struct rdma_cm_id *id, weft_unused struct ibv_qp_attr *attributes, int *mask)
{
	enum phase phase = ((struct identifier *)id)->phase;

	*mask = IBV_QP_STATE;
	return move(id, phase == CALLED ? CALLED : HAS_REPLY, phase);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
