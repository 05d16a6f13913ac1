/* Internal requests that are answered. A ticket is the address of the asker's record. */
#include "core/internal.h"
#include "core/pending.h"

static struct gexi_pending *pending_of(GEXI_TICKET)
{
	return (struct gexi_pending *)(uintptr_t)((uint64_t)(uint32_t)ticket_high << 32 |
						  (uint32_t)ticket_low);
}

void gexi_ask_with(gex_Flags_t flags, gex_Rank_t jobrank, enum gexi_internal_handler handler,
		   const void *payload, size_t size, void *result, gex_Event_t event)
{
	uint64_t ticket = (uintptr_t)gexi_pending_add(jobrank, event, result);

	if (ticket)
		gex_AM_RequestMedium(gexi_job.team, jobrank, handler, payload, size, GEX_EVENT_NOW,
				     flags | GEXI_FLAG_INTERNAL, ticket >> 32, ticket);
}

void gexi_answer(gex_Token_t token, GEXI_TICKET, const void *result, size_t size)
{
	gex_AM_ReplyMedium(token, GEXI_HANDLER_ANSWER, result, size, GEX_EVENT_NOW,
			   GEXI_FLAG_INTERNAL, ticket_high, ticket_low);
}

void gexi_redeem(GEXI_TICKET)
{
	gexi_pending_finish(pending_of(ticket_high, ticket_low));
}

static void on_answer(gex_Token_t token, void *result, size_t size, GEXI_TICKET)
{
	struct gexi_pending *pending = pending_of(ticket_high, ticket_low);

	/* A rank's last answers may arrive after its death has failed their requests. */
	if (gexi_is_lost(gexi_token_source(token)))
		return;
	if (pending->result)
		memcpy(pending->result, result, size);
	gexi_pending_finish(pending);
}

void gexi_answers_init(void)
{
	gexi_register_handler(GEXI_HANDLER_ANSWER, on_answer);
}
