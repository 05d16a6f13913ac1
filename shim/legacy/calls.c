/* The calls of GASNet-1 that are more than another name for one of GASNet-EX. */
#include "legacy/calls.h"

#include "am/am.h"

#include <gasnet.h>
#include <stdlib.h>

gex_TM_t gexi_legacy_team;

void gasnet_QueryGexObjects(gex_Client_t *client_p, gex_EP_t *ep_p, gex_TM_t *tm_p,
			    gex_Segment_t *segment_p)
{
	if (client_p)
		*client_p = &gexi_client;
	if (ep_p)
		*ep_p = gexi_endpoints[0];
	if (tm_p)
		*tm_p = gexi_job.team;
	if (segment_p)
		*segment_p = gex_EP_QuerySegment(gexi_endpoints[0]);
}

int gasnet_AMGetMsgSource(gasnet_token_t token, gasnet_node_t *source_p)
{
	*source_p = token->header.source;
	return GASNET_OK;
}

struct gexi_value_get {
	gex_Event_t event;
	gex_RMA_Value_t value;
};

gasnet_valget_handle_t gasnet_get_nb_val(gasnet_node_t node, const void *source, size_t size)
{
	gasnet_valget_handle_t get = gexi_allocate(1, sizeof(*get));

	get->event = gasnet_get_nb(gexi_low_bytes(&get->value, size), node, source, size);
	return get;
}

gasnet_register_value_t gasnet_wait_syncnb_valget(gasnet_valget_handle_t handle)
{
	gex_RMA_Value_t value;

	gex_Event_Wait(handle->event);
	value = handle->value;
	free(handle);
	return value;
}

struct fill {
	void *target;
	size_t size;
	int64_t value;
};

static void on_memset(gex_Token_t token, void *payload, size_t size, GEXI_TICKET)
{
	const struct fill *fill = payload;

	(void)size;
	memset(fill->target, (int)fill->value, fill->size);
	gexi_answer(token, ticket_high, ticket_low, NULL, 0);
}

gex_Event_t gexi_memset(gasnet_node_t node, void *target, int value, size_t size,
			enum gexi_sync sync)
{
	struct fill fill = { target, size, value };
	gex_Event_t event;
	char *local;

	gexi_checked_range("gasnet_memset", gexi_job.team, node, target, size);
	if (!size)
		return GEX_EVENT_INVALID;
	if (gexi_maps(gexi_job.team, node, target, size, &local)) {
		memset(local, value, size);
		atomic_thread_fence(memory_order_release);
		return GEX_EVENT_INVALID;
	}
	event = gexi_sync_begin(sync, GEX_EC_PUT);
	gexi_ask(node, GEXI_HANDLER_MEMSET, 0, &fill, sizeof(fill), NULL, event);
	return gexi_sync_end(sync, event, true);
}

void gexi_legacy_init(void)
{
	gexi_legacy_team = gexi_job.team;
	gexi_internal_handlers[GEXI_HANDLER_MEMSET] = on_memset;
}
