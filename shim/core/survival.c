/* Survivor mode: finds dead ranks, and fails the requests that wait for them. */
#include "core/internal.h"
#include "core/pending.h"

void gexi_survive(void)
{
	gexi_lock();
	gexi_allow_deaths();
	if (gexi_client.launcher->survive)
		gexi_client.launcher->survive();
	gexi_unlock();
}

static bool has_died(gex_Rank_t jobrank)
{
	int state;

	if (gexi_client.launcher->is_dead)
		return gexi_client.launcher->is_dead(jobrank);
	if (!gexi_fabric.weft || !gexi_fabric.endpoint || jobrank == gasneti_mynode)
		return false;
	state = gexi_fabric.weft->peer_health(gexi_fabric.endpoint, gexi_fabric.addresses[jobrank]);
	return state && state != -FI_ESHUTDOWN;
}

void gexi_watch_ranks(bool may_report)
{
	if (!gexi_deaths_are_allowed())
		return;
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		if (!gexi_is_dead(rank) && has_died(rank))
			gexi_mark_dead(rank);
	if (may_report)
		gexi_pending_fail_lost();
}
