/* Keeps the accounts of requests, and returns credits to their senders without ever waiting. */
#include "base/task.h"
#include "delivery/delivery.h"

struct gexi_account *gexi_accounts;
struct gexi_phases gexi_phases;

static bool is_retrying;

bool gexi_try_send(gex_Rank_t jobrank, const void *message, size_t size)
{
	struct gexi_channel *channel = gexi_channels.to[jobrank];

	if (!channel)
		return gexi_fabric_try_send(jobrank, message, size);
	if (!gexi_channel_has_room(channel, size))
		return gexi_is_lost(jobrank);
	memcpy(gexi_channel_reserve(channel, size), message, size);
	gexi_channel_commit(channel, GEXI_RECORD_AM, size);
	return true;
}

static bool try_to_return(gex_Rank_t jobrank)
{
	const struct {
		struct gexi_header header;
		gex_AM_Arg_t amount, padding;
	} message = { { gasneti_mynode, gexi_phases.current, GEXI_HANDLER_CREDITS,
			GEXI_SHORT | GEXI_KIND_INTERNAL, 1, 0 },
		      gexi_accounts[jobrank].owed,
		      0 };

	if (!gexi_try_send(jobrank, &message, sizeof(message)))
		return false;
	gexi_accounts[jobrank].owed = 0;
	return true;
}

static enum gexi_step retry(struct gexi_task *task)
{
	(void)task;
	is_retrying = false;
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		is_retrying |= gexi_accounts[rank].owed >= GEXI_CREDITS / 2 && !try_to_return(rank);
	return is_retrying ? GEXI_STEP_IDLE : GEXI_STEP_DONE;
}

void gexi_return_credits(gex_Rank_t jobrank)
{
	static struct gexi_task task = { .step = retry };

	if (try_to_return(jobrank) || is_retrying)
		return;
	is_retrying = true;
	gexi_task_start(&task);
}

static void on_credits(gex_Token_t token, gex_AM_Arg_t amount)
{
	gexi_spend_credits(token->header.source, -amount);
}

void gexi_credits_init(void)
{
	gexi_accounts = gexi_allocate(gasneti_nodes, sizeof(*gexi_accounts));
	gexi_internal_handlers[GEXI_HANDLER_CREDITS] = on_credits;
}
