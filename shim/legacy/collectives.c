/* GASNet-1's prototype collectives: checks their arguments, and starts them. */
#include "coll/coll.h"

#include <gasnet_coll.h>

static gex_Event_t start(const char *call, gasnet_team_handle_t team,
			 struct weft_collective collective, int flags)
{
	gex_TM_t tm = team == GASNET_TEAM_ALL ? gexi_job.team : team;
	bool from_root = collective.kind == WEFT_BROADCAST || collective.kind == WEFT_SCATTER;

	gexi_check_team(call, tm);
	gexi_checked_jobrank(call, tm, collective.root);
	if (collective.count > PTRDIFF_MAX / 2 / tm->size)
		gexi_fatal(call, "%u pieces of %zu bytes do not fit in memory", tm->size,
			   collective.count);
	if (!from_root || collective.root == tm->rank)
		gexi_check_buffer(call, "source", collective.source, collective.count);
	if (collective.kind != WEFT_GATHER || collective.root == tm->rank)
		gexi_check_buffer(call, "destination", collective.target, collective.count);
	collective.barriers = (flags & GASNET_COLL_IN_ALLSYNC ? WEFT_BARRIER_BEFORE : 0) |
			      (flags & GASNET_COLL_OUT_ALLSYNC ? WEFT_BARRIER_AFTER : 0);
	return gexi_collective_start(tm, &collective);
}

/* The calls name their arguments alike. */
#define START(which, its_root)                                                                     \
	start(__func__, team,                                                                      \
	      (struct weft_collective){ .kind = (which),                                           \
					.root = (its_root),                                        \
					.target = target,                                          \
					.source = source,                                          \
					.count = size,                                             \
					.element_size = 1 },                                       \
	      flags)

gasnet_coll_handle_t gasnet_coll_broadcast_nb(gasnet_team_handle_t team, void *target,
					      gasnet_image_t root, const void *source, size_t size,
					      int flags)
{
	return START(WEFT_BROADCAST, root);
}

gasnet_coll_handle_t gasnet_coll_scatter_nb(gasnet_team_handle_t team, void *target,
					    gasnet_image_t root, const void *source, size_t size,
					    int flags)
{
	return START(WEFT_SCATTER, root);
}

gasnet_coll_handle_t gasnet_coll_gather_nb(gasnet_team_handle_t team, gasnet_image_t root,
					   void *target, const void *source, size_t size, int flags)
{
	return START(WEFT_GATHER, root);
}

gasnet_coll_handle_t gasnet_coll_gather_all_nb(gasnet_team_handle_t team, void *target,
					       const void *source, size_t size, int flags)
{
	return START(WEFT_GATHER_TO_ALL, 0);
}

gasnet_coll_handle_t gasnet_coll_exchange_nb(gasnet_team_handle_t team, void *target,
					     const void *source, size_t size, int flags)
{
	return START(WEFT_ALL_TO_ALL, 0);
}

void gexi_check_team_all(gasnet_team_handle_t team)
{
	if (team != GASNET_TEAM_ALL && team != gexi_job.team)
		gexi_fatal("gasnet_coll_barrier",
			   "the team is not GASNET_TEAM_ALL; others have gex_Coll_BarrierNB");
}
