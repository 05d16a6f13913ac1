/* Asks whether a peer's host is there. A step that fails leaves the link unheard, and no more. */
#include "verbs/ping.h"

#include "verbs/settings.h"

void weft_verbs_ping(struct verbs_link *link)
{
	struct weft_address host = { 0 };

	weft_verbs_drop_id(&link->ping);
	if (weft_address_from_socket(&host, rdma_get_peer_addr(link->id)))
		weft_verbs_resolve(link, &host.ip, 0, &link->ping);
}

void weft_verbs_advance_ping(struct verbs_link *link, enum rdma_cm_event_type event)
{
	/* The peer's kernel would end a connection whose queue pair it met here. None has 0. */
	struct rdma_conn_param parameters = { .qp_num = 0 };

	if (event == RDMA_CM_EVENT_ADDR_RESOLVED) {
		rdma_resolve_route(link->ping, weft_verbs_timeout_in_milliseconds());
	} else if (event == RDMA_CM_EVENT_ROUTE_RESOLVED) {
		rdma_connect(link->ping, &parameters);
	} else {
		link->heard |= event == RDMA_CM_EVENT_REJECTED;
		weft_verbs_drop_id(&link->ping);
	}
}
