/* Answers queries about where the ranks are. */
#include "job/job.h"

#include <errno.h>
#include <signal.h>

struct gexi_group gexi_host, gexi_neighbourhood;
struct gexi_view gexi_view;
pid_t *gexi_processes;

bool gexi_process_has_ended(gex_Rank_t jobrank)
{
	return gexi_processes[jobrank] && kill(gexi_processes[jobrank], 0) && errno == ESRCH;
}

uintptr_t gasnet_getMaxLocalSegmentSize(void)
{
	return gexi_view.local_limit;
}

uintptr_t gasnet_getMaxGlobalSegmentSize(void)
{
	return gexi_view.global_limit;
}

static void output(gex_Rank_t *place, gex_Rank_t value)
{
	if (place)
		*place = value;
}

static void describe(const struct gexi_group *group, gex_RankInfo_t **info_p, gex_Rank_t *count_p,
		     gex_Rank_t *index_p)
{
	if (info_p)
		*info_p = group->members;
	output(count_p, group->size);
	output(index_p, group->index);
}

void gex_System_QueryNbrhdInfo(gex_RankInfo_t **info_p, gex_Rank_t *count_p, gex_Rank_t *index_p)
{
	describe(&gexi_view.neighbourhood, info_p, count_p, index_p);
}

void gex_System_QueryHostInfo(gex_RankInfo_t **info_p, gex_Rank_t *count_p, gex_Rank_t *index_p)
{
	describe(&gexi_host, info_p, count_p, index_p);
}

void gex_System_QueryMyPosition(gex_Rank_t *nbrhd_count_p, gex_Rank_t *nbrhd_p,
				gex_Rank_t *host_count_p, gex_Rank_t *host_p)
{
	output(nbrhd_count_p, gexi_view.neighbourhood.count);
	output(nbrhd_p, gexi_view.places[gasneti_mynode].supernode);
	output(host_count_p, gexi_host.count);
	output(host_p, gexi_view.places[gasneti_mynode].host);
}

int gasnet_getNodeInfo(gasnet_nodeinfo_t *table, int count)
{
	if (!gexi_view.places)
		return gexi_refuse(GASNET_ERR_NOT_INIT, __func__, "called before start-up");
	for (gex_Rank_t rank = 0; (int)rank < count && rank < gasneti_nodes; rank++) {
		table[rank] = gexi_view.places[rank];
		table[rank].offset = gexi_bound_segments(0)[rank].shift;
	}
	return GASNET_OK;
}
