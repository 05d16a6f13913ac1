/* How teams and pairs name endpoints and ranks. */
#include "job/job.h"

gex_TM_t gex_TM_Pair(gex_EP_t local, gex_EP_Index_t remote_index)
{
	if (remote_index >= GASNET_MAXEPS)
		gexi_fatal(__func__, "endpoint index %u is not below GASNET_MAXEPS (%d)",
			   remote_index, GASNET_MAXEPS);
	return &local->pairs[remote_index];
}

gex_Client_t gex_TM_QueryClient(gex_TM_t tm)
{
	return gex_EP_QueryClient(tm->endpoint);
}

gex_EP_t gex_TM_QueryEP(gex_TM_t tm)
{
	return tm->endpoint;
}

gex_Flags_t gex_TM_QueryFlags(gex_TM_t tm)
{
	return tm->flags;
}

gex_Rank_t gex_TM_TranslateRankToJobrank(gex_TM_t tm, gex_Rank_t rank)
{
	return gexi_checked_jobrank(__func__, tm, rank);
}

gex_Rank_t gex_TM_TranslateJobrankToRank(gex_TM_t tm, gex_Rank_t jobrank)
{
	gexi_checked_jobrank(__func__, gexi_job.team, jobrank);
	if (!tm->jobranks)
		return jobrank < tm->size ? jobrank : GEX_RANK_INVALID;
	for (gex_Rank_t rank = 0; rank < tm->size; rank++)
		if (tm->jobranks[rank] == jobrank)
			return rank;
	return GEX_RANK_INVALID;
}

gex_EP_Location_t gex_TM_TranslateRankToEP(gex_TM_t tm, gex_Rank_t rank, gex_Flags_t flags)
{
	(void)flags;
	return (gex_EP_Location_t){ gexi_checked_jobrank(__func__, tm, rank), tm->route & 15 };
}
