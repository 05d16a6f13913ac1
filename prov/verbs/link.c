/* Creates, starts, stops and destroys the queue pair of a link. */
#include "verbs/link.h"

#include "base/log.h"
#include "base/system.h"
#include "verbs/settings.h"

#include <stdlib.h>
#include <sys/epoll.h>

#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)
#define RETRIES 7
#define ENDLESS_ATTEMPTS 32
#define ENDLESS_LARGEST_REQUEST (1 << 20)
/* A stopped process is not dead, so a sender waits for its buffers without limit. */
#define RNR_RETRY_FOR_EVER 7
/* 0.64 ms, where rdma_cm would choose 655 ms. */
#define RNR_TIMER 12
#define ACK_TIMEOUT_UNIT 4096ULL
/* For the report that a queue pair has taken its last receive buffer; Soft-RoCE makes none. */
#define STOP_PATIENCE (200 * WEFT_MILLISECOND)
#define SOFT_ROCE_STOP_PATIENCE (5 * WEFT_MILLISECOND)

_Static_assert(WEFT_VERBS_CREDITS <= VERBS_CREDIT_LIMIT_MASK, "the credits fit into the terms");

struct disconnection {
	struct rdma_cm_id *id;
	uint8_t port_number;
	struct weft_list entry;
};

int weft_verbs_watch(struct verbs_domain *domain, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return epoll_ctl(domain->base.wait_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

void weft_verbs_wake(struct verbs_domain *domain)
{
	weft_event_signal(domain->wake_fd);
}

struct verbs_link *weft_verbs_look_up_link(struct verbs_domain *domain, uint32_t number)
{
	struct weft_hash_node *node = weft_hash_find(&domain->links_by_number, number, NULL);

	domain->recent = node ? weft_container_of(node, struct verbs_link, by_number) : NULL;
	return domain->recent;
}

/* A process whose peers are all on its own host never gets here, and so pins nothing. */
static int need_queues(struct verbs_domain *domain)
{
	int error;

	if (domain->queues.receive_cq)
		return 0;
	error = weft_verbs_open_queues(&domain->queues, domain->adapter);
	if (!error)
		error = weft_verbs_watch(domain, domain->queues.channel->fd);
	if (error)
		weft_verbs_close_queues(&domain->queues);
	else
		weft_verbs_arm_queues(&domain->queues, domain->armed);
	return error;
}

/* No query gives a device's limit on inline data, so it is found by trial. */
static int create_queue_pair(struct verbs_link *link)
{
	struct verbs_adapter *adapter = link->domain->adapter;
	struct verbs_queues *queues = &link->domain->queues;
	uint32_t inline_limit = VERBS_MOST_INLINE;

	link->depth = weft_min(VERBS_SEND_DEPTH, adapter->limits.max_qp_wr);
	for (;;) {
		struct ibv_qp_init_attr attributes = {
			.qp_context = &link->events,
			.send_cq = queues->send_cq,
			.recv_cq = queues->receive_cq,
			.srq = queues->srq,
			.cap = { .max_send_wr = link->depth,
				 .max_send_sge = 1,
				 .max_inline_data = inline_limit },
			.qp_type = IBV_QPT_RC,
		};
		struct ibv_qp *qp = ibv_create_qp(adapter->pd, &attributes);
		int error;

		if (qp) {
			link->qp = qp;
			link->number = qp->qp_num;
			link->inline_limit =
				weft_min(attributes.cap.max_inline_data, VERBS_MOST_INLINE);
			return 0;
		}
		error = errno ? errno : ENOMEM;
		if (error == ENOMEM && weft_verbs_drop_idle_pins(&adapter->pins))
			continue;
		if (!inline_limit)
			return -error;
		inline_limit -= 32;
	}
}

int weft_verbs_create_link(struct verbs_port *port, const struct weft_address *peer,
			   struct verbs_link **created, const char **why)
{
	struct verbs_domain *domain = port->domain;
	struct verbs_link *link = calloc(1, sizeof(*link));
	int error = link ? need_queues(domain) : -FI_ENOMEM;

	if (!error) {
		link->domain = domain;
		if (domain->adapter->is_soft_roce)
			error = weft_verbs_open_pulse(&link->pulse, domain->adapter, &link->events);
	}
	if (!error)
		error = create_queue_pair(link);
	if (error) {
		*why = error == -FI_ENOMEM || error == -EPERM
			       ? "too little lockable memory for an RDMA connection: raise "
				 "ulimit -l (RLIMIT_MEMLOCK) or FI_WEFT_VERBS_PIN_LIMIT"
			       : weft_errno_text(-error);
		weft_warn("cannot create a queue pair: %s", *why);
		if (link)
			weft_verbs_close_pulse(&link->pulse);
		free(link);
		return error;
	}
	link->base.transport = domain->base.transport;
	link->base.packet_limit = VERBS_PACKET_SIZE;
	link->base.eager_limit = WEFT_VERBS_EAGER_LIMIT;
	link->granted = weft_min(WEFT_VERBS_CREDITS, domain->queues.receive_count / 2);
	link->port = port;
	link->port_number = port->listener->port_num;
	link->base.packets = &link->packets;
	link->base.piece_size = VERBS_PIECE_SIZE;
	link->peer = *peer;
	link->since = weft_now();
	weft_list_init(&link->due);
	weft_list_init(&link->copies);
	weft_list_init(&link->barred);
	weft_list_append(&domain->links, &link->entry);
	weft_hash_insert(&domain->links_by_number, &link->by_number, link->number);
	*created = link;
	return 0;
}

int weft_verbs_renumber_link(struct verbs_link *link)
{
	struct weft_hash *table = &link->domain->links_by_number;
	struct ibv_qp *old = link->qp;
	int error = create_queue_pair(link);

	if (error)
		return error;
	ibv_destroy_qp(old);
	weft_hash_remove(table, &link->by_number);
	weft_hash_insert(table, &link->by_number, link->number);
	return 0;
}

/* The exponent with which all attempts at one packet fit into the timeout. */
static uint8_t ack_timeout(const struct verbs_link *link)
{
	unsigned attempts = link->domain->adapter->is_soft_roce ? ENDLESS_ATTEMPTS : RETRIES + 1;

	return 63 - __builtin_clzll(weft_verbs_timeout() / attempts / ACK_TIMEOUT_UNIT);
}

/* Each transition's mask admits only the fields that belong to it. */
static int enter_state(struct verbs_link *link, struct ibv_qp *qp, struct rdma_cm_id *id,
		       enum ibv_qp_state state, const struct rdma_conn_param *depths,
		       uint32_t partner)
{
	struct ibv_qp_attr attributes = { .qp_state = state };
	int mask;

	if (rdma_init_qp_attr(id, &attributes, &mask))
		return -errno;
	attributes.qp_access_flags = REMOTE_ACCESS;
	attributes.max_dest_rd_atomic = depths->responder_resources;
	attributes.max_rd_atomic = depths->initiator_depth;
	attributes.min_rnr_timer = RNR_TIMER;
	attributes.rnr_retry = RNR_RETRY_FOR_EVER;
	attributes.retry_cnt = RETRIES;
	attributes.timeout = ack_timeout(link);
	if (partner) {
		attributes.dest_qp_num = partner;
		attributes.rq_psn = attributes.sq_psn = 0;
	}
	return -ibv_modify_qp(qp, &attributes, mask);
}

/* `partner` is 0 for the queue pair that rdma_cm has introduced. */
static int start_queue_pair(struct verbs_link *link, struct ibv_qp *qp, struct rdma_cm_id *id,
			    const struct rdma_conn_param *depths, uint32_t partner)
{
	static const enum ibv_qp_state states[] = { IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS };
	int error = 0;

	for (size_t i = 0; i < weft_array_size(states) && !error; i++)
		error = enter_state(link, qp, id, states[i], depths, partner);
	return error;
}

int weft_verbs_start_link(struct verbs_link *link, struct rdma_cm_id *id,
			  const struct rdma_conn_param *depths, uint32_t terms, bool to_itself)
{
	uint32_t pulse = terms >> VERBS_PULSE_SHIFT;
	struct ibv_port_attr port;
	int error = -ibv_query_port(link->qp->context, id->port_num, &port);

	link->credits = link->credit_limit = terms & VERBS_CREDIT_LIMIT_MASK;
	if (!pulse)
		weft_verbs_close_pulse(&link->pulse);
	if (!error && link->pulse.qp)
		error = start_queue_pair(link, link->pulse.qp, id, depths, pulse)
				?: weft_verbs_await_pulse_key(&link->pulse);
	if (!error)
		error = start_queue_pair(link, link->qp, id, depths, to_itself ? link->number : 0);
	if (error)
		return error;
	/* Where silence alone shows a death, no request may take long. */
	link->largest_request =
		weft_min(port.max_msg_sz,
			 link->domain->adapter->is_soft_roce ? ENDLESS_LARGEST_REQUEST : 1 << 30);
	return 0;
}

int weft_verbs_allow_rdma(struct verbs_link *link, bool allowed)
{
	struct ibv_qp_attr attributes = { .qp_state = IBV_QPS_RTS,
					  .qp_access_flags = allowed ? REMOTE_ACCESS : 0 };
	WEFT_NO_CANCELLATION;

	return -ibv_modify_qp(link->qp, &attributes, IBV_QP_STATE | IBV_QP_ACCESS_FLAGS);
}

int weft_verbs_resolve(struct verbs_link *link, const struct in6_addr *ip, uint16_t port,
		       struct rdma_cm_id **id)
{
	struct sockaddr_storage source;
	struct sockaddr_storage destination;

	weft_address_to_socket(&(struct weft_address){ .ip = link->port->ip }, &source);
	weft_address_to_socket(&(struct weft_address){ .ip = *ip, .port = port }, &destination);
	if (rdma_create_id(link->domain->channel, id, link, RDMA_PS_TCP) ||
	    rdma_resolve_addr(*id, (struct sockaddr *)&source, (struct sockaddr *)&destination,
			      weft_verbs_timeout_in_milliseconds()))
		return -errno;
	return 0;
}

/* Destroying a connected identifier tells the peer. */
void weft_verbs_drop_id(struct rdma_cm_id **id)
{
	if (*id)
		rdma_destroy_id(*id);
	*id = NULL;
}

void weft_verbs_break_link(struct verbs_link *link, int error, const char *why)
{
	if (link->state == VERBS_BROKEN)
		return;
	link->state = VERBS_BROKEN;
	link->error = error;
	link->why = why;
	weft_verbs_make_due(link);
	weft_verbs_wake(link->domain);
}

void weft_verbs_break_on_status(struct verbs_link *link, enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_RETRY_EXC_ERR:
		weft_verbs_break_link(link, -FI_ETIMEDOUT,
				      "the peer's RDMA device stopped answering: its host or the "
				      "network is down (see FI_WEFT_VERBS_TIMEOUT)");
		break;
	case IBV_WC_REM_ACCESS_ERR:
		weft_verbs_break_link(link, -FI_ECONNABORTED,
				      "the peer withdrew memory during an RDMA transfer");
		break;
	case IBV_WC_WR_FLUSH_ERR:
		weft_verbs_break_link(link, -FI_ECONNABORTED,
				      "the RDMA device ended the connection");
		break;
	default:
		weft_verbs_break_link(link, -FI_EIO, ibv_wc_status_str(status));
	}
}

/*
 * The peer is told once, so that waits until it can hear. On Soft-RoCE a message that has no route
 * would moreover leave the host's connection manager deaf for good.
 */
static void disconnect(struct verbs_link *link)
{
	struct verbs_adapter *adapter = link->domain->adapter;
	struct disconnection *later = NULL;

	weft_verbs_collect_events(adapter);
	if (link->id && adapter->down_since[link->port_number])
		later = malloc(sizeof(*later));
	if (!later) {
		weft_verbs_drop_id(&link->id);
		return;
	}
	*later = (struct disconnection){ .id = link->id, .port_number = link->port_number };
	weft_list_append(&link->domain->unsaid, &later->entry);
	link->id->context = NULL;
	link->id = NULL;
}

void weft_verbs_catch_up_on_disconnections(struct verbs_domain *domain, bool anyway)
{
	struct disconnection *later;

	weft_list_for_each_safe(later, &domain->unsaid, entry) {
		if (!anyway && domain->adapter->down_since[later->port_number])
			continue;
		rdma_destroy_id(later->id);
		weft_list_unlink(&later->entry);
		free(later);
	}
}

void weft_verbs_stop_link(struct verbs_link *link)
{
	struct ibv_qp_attr attributes = { .qp_state = IBV_QPS_ERR };
	WEFT_NO_CANCELLATION;

	if (link->stopped_at)
		return;
	weft_verbs_break_link(link, -FI_ECONNABORTED, "the connection was closed from this side");
	ibv_modify_qp(link->qp, &attributes, IBV_QP_STATE);
	weft_verbs_close_pulse(&link->pulse);
	weft_verbs_drop_id(&link->ping);
	disconnect(link);
	link->stopped_at = weft_now();
}

void weft_verbs_await_stop(struct verbs_link *link)
{
	uint64_t patience =
		link->domain->adapter->is_soft_roce ? SOFT_ROCE_STOP_PATIENCE : STOP_PATIENCE;
	bool ever_started = link->largest_request;
	WEFT_NO_CANCELLATION;

	while (ever_started && !(link->events & VERBS_EVENT(IBV_EVENT_QP_LAST_WQE_REACHED)) &&
	       weft_now() - link->stopped_at < patience &&
	       !weft_verbs_adapter_is_lost(link->domain->adapter)) {
		weft_nap();
		weft_verbs_collect_events(link->domain->adapter);
	}
}

void weft_verbs_destroy_link(struct verbs_link *link)
{
	struct verbs_domain *domain = link->domain;

	weft_verbs_close_pulse(&link->pulse);
	ibv_destroy_qp(link->qp);
	domain->queues.send_room += link->posted - link->completed;
	domain->recent = NULL;
	weft_hash_remove(&domain->links_by_number, &link->by_number);
	weft_list_unlink(&link->entry);
	weft_list_unlink(&link->due);
	weft_list_unlink(&link->barred);
	weft_list_splice(&domain->due, &domain->starved);
	free(link);
}
