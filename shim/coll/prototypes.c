/* GASNet-1's prototype collectives: checks their arguments, and makes requests of them. */
#include "coll/collective.h"

#include <gasnet_coll.h>

static gex_Event_t start(const char *call, gasnet_team_handle_t team,
			 struct gexi_collective_call request, int flags)
{
	gex_TM_t tm = team == GASNET_TEAM_ALL ? gexi_job.team : team;
	bool from_root = request.kind == GEXI_BROADCAST || request.kind == GEXI_SCATTER;

	gexi_check_team(call, tm);
	gexi_checked_jobrank(call, tm, request.root);
	if (request.count > PTRDIFF_MAX / 2 / tm->size)
		gexi_fatal(call, "%u pieces of %zu bytes do not fit in memory", tm->size,
			   request.count);
	if (!from_root || request.root == tm->rank)
		gexi_check_buffer(call, "source", request.source, request.count);
	if (request.kind != GEXI_GATHER || request.root == tm->rank)
		gexi_check_buffer(call, "destination", request.target, request.count);
	request.barriers = (flags & GASNET_COLL_IN_ALLSYNC ? GEXI_BARRIER_BEFORE : 0) |
			   (flags & GASNET_COLL_OUT_ALLSYNC ? GEXI_BARRIER_AFTER : 0);
	return gexi_collective_start(tm, &request);
}

/* The calls name their arguments alike. */
#define START(which, its_root)                                                                     \
	start(__func__, team,                                                                      \
	      (struct gexi_collective_call){ .kind = (which),                                      \
					     .root = (its_root),                                   \
					     .target = target,                                     \
					     .source = source,                                     \
					     .count = size,                                        \
					     .element_size = 1 },                                  \
	      flags)

gasnet_coll_handle_t gasnet_coll_broadcast_nb(gasnet_team_handle_t team, void *target,
					      gasnet_image_t root, const void *source, size_t size,
					      int flags)
{
	return START(GEXI_BROADCAST, root);
}

gasnet_coll_handle_t gasnet_coll_scatter_nb(gasnet_team_handle_t team, void *target,
					    gasnet_image_t root, const void *source, size_t size,
					    int flags)
{
	return START(GEXI_SCATTER, root);
}

gasnet_coll_handle_t gasnet_coll_gather_nb(gasnet_team_handle_t team, gasnet_image_t root,
					   void *target, const void *source, size_t size, int flags)
{
	return START(GEXI_GATHER, root);
}

gasnet_coll_handle_t gasnet_coll_gather_all_nb(gasnet_team_handle_t team, void *target,
					       const void *source, size_t size, int flags)
{
	return START(GEXI_GATHER_TO_ALL, 0);
}

gasnet_coll_handle_t gasnet_coll_exchange_nb(gasnet_team_handle_t team, void *target,
					     const void *source, size_t size, int flags)
{
	return START(GEXI_EXCHANGE, 0);
}

void gexi_check_team_all(gasnet_team_handle_t team)
{
	if (team != GASNET_TEAM_ALL && team != gexi_job.team)
		gexi_fatal("gasnet_coll_barrier",
			   "the team is not GASNET_TEAM_ALL; others have gex_Coll_BarrierNB");
}
