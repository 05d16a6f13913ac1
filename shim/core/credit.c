/* The messages of flow control: credit coming back, and fences that wait for handlers to run. */
#include "core/message.h"

struct gexi_credit *gexi_credits;
atomic_bool gexi_any_unfenced;

bool gexi_await_credit(gex_Rank_t jobrank, gex_Flags_t flags)
{
	if (flags & GEX_FLAG_IMMEDIATE)
		return gexi_has_credit(jobrank);
	GASNET_BLOCKUNTIL(gexi_has_credit(jobrank));
	return true;
}

void gexi_repay(gex_Rank_t jobrank)
{
	uint32_t owed = gexi_credits[jobrank].owed;

	gexi_credits[jobrank].owed = 0;
	gex_AM_RequestShort(gexi_job.team, jobrank, GEXI_HANDLER_CREDIT, GEXI_FLAG_INTERNAL, owed);
}

static void on_credit(gex_Token_t token, gex_AM_Arg_t amount)
{
	gexi_spend_credit(token->header.source, -amount);
}

void gexi_fence_requests(gex_Event_t event)
{
	if (!atomic_load_explicit(&gexi_any_unfenced, memory_order_relaxed))
		return;
	gexi_lock();
	gexi_any_unfenced = false;
	for (gex_Rank_t jobrank = 0; jobrank < gasneti_nodes; jobrank++) {
		struct gexi_request *request;

		if (!gexi_credits[jobrank].unfenced)
			continue;
		gexi_credits[jobrank].unfenced = false;
		request = gexi_request_start(jobrank, event, NULL);
		if (request)
			gex_AM_RequestMedium(gexi_job.team, jobrank, GEXI_HANDLER_FENCE, &request,
					     sizeof(request), GEX_EVENT_NOW, GEXI_FLAG_INTERNAL);
	}
	gexi_unlock();
}

static void on_fence(gex_Token_t token, void *request, size_t size)
{
	gex_AM_ReplyMedium(token, GEXI_HANDLER_FENCE_DONE, request, size, GEX_EVENT_NOW,
			   GEXI_FLAG_INTERNAL);
}

static void on_fence_done(gex_Token_t token, void *request, size_t size)
{
	(void)size;
	gexi_request_finish(token, *(struct gexi_request **)request, NULL, 0);
}

void gexi_credits_init(void)
{
	gexi_credits = gexi_allocate(gasneti_nodes, sizeof(*gexi_credits));
	gexi_register_handler(GEXI_HANDLER_CREDIT, on_credit);
	gexi_register_handler(GEXI_HANDLER_FENCE, on_fence);
	gexi_register_handler(GEXI_HANDLER_FENCE_DONE, on_fence_done);
}
