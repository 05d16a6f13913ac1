/* The calls of GASNet-1 that are more than another name for one of GASNet-EX. */
#include "core/internal.h"

#include <gasnet.h>
#include <stdlib.h>

gex_TM_t gexi_legacy_team;

int gasnet_attach(gasnet_handlerentry_t *table, int count, uintptr_t size, uintptr_t heap_offset)
{
	gex_AM_Entry_t *entries;
	gex_Segment_t segment;
	int error;

	(void)heap_offset;
	if (!gexi_job.team || count < 0)
		return gexi_refuse(count < 0 ? GASNET_ERR_BAD_ARG : GASNET_ERR_NOT_INIT, __func__,
				   "needs gasnet_init first, and a count that is not negative");
	entries = gexi_allocate(count, sizeof(*entries));
	for (int i = 0; i < count; i++)
		entries[i] = (gex_AM_Entry_t){ .gex_index = table[i].index,
					       .gex_fnptr = table[i].fnptr };
	error = gex_EP_RegisterHandlers(gexi_endpoints[0], entries, count);
	for (int i = 0; i < count; i++)
		if (!table[i].index)
			table[i].index = entries[i].gex_index;
	free(entries);
	return error ? error
		     : gex_Segment_Attach(&segment, gexi_job.team, size ? size : GASNET_PAGESIZE);
}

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
		*segment_p = gexi_endpoints[0]->segment;
}

int gasnet_AMGetMsgSource(gasnet_token_t token, gasnet_node_t *source_p)
{
	*source_p = gexi_token_source(token);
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
	struct gexi_request *request;
};

static void on_memset(gex_Token_t token, void *payload, size_t size, gex_AM_Arg_t value)
{
	const struct fill *fill = payload;

	memset(fill->target, value, fill->size);
	gex_AM_ReplyMedium(token, GEXI_HANDLER_MEMSET_DONE, fill, size, GEX_EVENT_NOW,
			   GEXI_FLAG_INTERNAL);
}

static void on_memset_done(gex_Token_t token, void *payload, size_t size)
{
	(void)size;
	gexi_request_finish(token, ((struct fill *)payload)->request, NULL, 0);
}

gex_Event_t gexi_memset(gasnet_node_t node, void *target, int value, size_t size,
			enum gexi_sync sync)
{
	struct fill fill = { target, size, NULL };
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
	fill.request = gexi_request_start(node, event, NULL);
	if (fill.request)
		gex_AM_RequestMedium(gexi_job.team, node, GEXI_HANDLER_MEMSET, &fill, sizeof(fill),
				     GEX_EVENT_NOW, GEXI_FLAG_INTERNAL, value);
	return gexi_sync_end(sync, event, true);
}

void gexi_legacy_init(void)
{
	gexi_legacy_team = gexi_job.team;
	gexi_register_handler(GEXI_HANDLER_MEMSET, on_memset);
	gexi_register_handler(GEXI_HANDLER_MEMSET_DONE, on_memset_done);
}
