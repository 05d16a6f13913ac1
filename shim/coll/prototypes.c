/* The few of GASNet-1's prototype collectives that clients still call. */
#include "coll/collective.h"

#include <gasnet_coll.h>

static gex_TM_t checked_team(const char *call, gasnet_team_handle_t team)
{
	gex_TM_t tm = team == GASNET_TEAM_ALL ? gexi_job.team : team;

	gexi_check_team(call, tm);
	return tm;
}

void gasnet_coll_broadcast(gasnet_team_handle_t team, void *target, gex_Rank_t root,
			   const void *source, size_t size, int flags)
{
	(void)flags;
	gex_Event_Wait(
		gex_Coll_BroadcastNB(checked_team(__func__, team), root, target, source, size, 0));
}

void gasnet_coll_gather(gasnet_team_handle_t team, gex_Rank_t root, void *target,
			const void *source, size_t size, int flags)
{
	gex_TM_t tm = checked_team(__func__, team);
	void *discarded = root == tm->rank ? NULL : gexi_allocate(tm->size, MAX(size, 1));

	(void)flags;
	gexi_checked_jobrank(__func__, tm, root);
	gexi_allgather(tm, source, discarded ? discarded : target, size);
	free(discarded);
}

void gasnet_coll_gather_all(gasnet_team_handle_t team, void *target, const void *source,
			    size_t size, int flags)
{
	(void)flags;
	gexi_allgather(checked_team(__func__, team), source, target, size);
}
