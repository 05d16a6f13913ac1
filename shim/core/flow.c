/* The messages of flow control: credit coming back, and fences that wait for handlers to run. */
#include "core/credit.h"
#include "core/message.h"

static void repay(gex_Rank_t jobrank)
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
		if (!gexi_credits[jobrank].unfenced)
			continue;
		gexi_credits[jobrank].unfenced = false;
		gexi_ask(jobrank, GEXI_HANDLER_FENCE, NULL, 0, NULL, event);
	}
	gexi_unlock();
}

static void on_fence(gex_Token_t token, void *payload, size_t size, GEXI_TICKET)
{
	gexi_answer(token, ticket_high, ticket_low, payload, size);
}

void gexi_flow_init(void)
{
	gexi_credits_init(repay);
	gexi_register_handler(GEXI_HANDLER_CREDIT, on_credit);
	gexi_register_handler(GEXI_HANDLER_FENCE, on_fence);
}
