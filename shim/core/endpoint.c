/* Endpoints, and the teams and pairs that name them. */
#include "core/internal.h"

gex_EP_t gexi_endpoints[GEXI_ENDPOINT_INDICES];
struct gexi_client gexi_client;
struct gexi_team gexi_whole_job;

static gex_EP_t create(gex_EP_Index_t index, gex_Flags_t flags)
{
	gex_EP_t endpoint = gexi_allocate(1, sizeof(*endpoint));

	endpoint->index = index;
	endpoint->flags = flags;
	for (gex_EP_Index_t remote = 0; remote < GEXI_ENDPOINT_INDICES; remote++)
		endpoint->pairs[remote] = (struct gexi_team){
			.size = gasneti_nodes,
			.rank = gasneti_mynode,
			.segments = gexi_bound_segments(remote),
			.endpoint = endpoint,
			.route = index << 4 | remote,
		};
	gexi_endpoints[index] = endpoint;
	return endpoint;
}

void gexi_endpoints_init(void)
{
	gexi_bounds_init();
	gexi_whole_job = create(0, 0)->pairs[0];
	gexi_job.team = &gexi_whole_job;
	gexi_job.auxiliary = &create(GEXI_AUXILIARY_INDEX, 0)->pairs[GEXI_AUXILIARY_INDEX];
}

int gex_EP_Create(gex_EP_t *ep_p, gex_Client_t client, gex_EP_Capabilities_t capabilities,
		  gex_Flags_t flags)
{
	gex_EP_Index_t index = 0;

	if (!ep_p || !client || !capabilities || (capabilities & ~GEX_EP_CAPABILITY_ALL))
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__,
				   "a pointer is NULL, or %#x is not a set of capabilities",
				   capabilities);
	gexi_lock();
	while (index < GASNET_MAXEPS && gexi_endpoints[index])
		index++;
	if (index < GASNET_MAXEPS)
		*ep_p = create(index, flags);
	gexi_unlock();
	return index < GASNET_MAXEPS
		       ? GASNET_OK
		       : gexi_refuse(GASNET_ERR_RESOURCE, __func__,
				     "a process can have %d endpoints", GASNET_MAXEPS);
}

gex_Client_t gex_EP_QueryClient(gex_EP_t ep)
{
	(void)ep;
	return &gexi_client;
}

gex_Flags_t gex_EP_QueryFlags(gex_EP_t ep)
{
	return ep->flags;
}

gex_Segment_t gex_EP_QuerySegment(gex_EP_t ep)
{
	return !ep->index && gexi_client.variant->binds_everything ? GEX_SEGMENT_INVALID
								   : ep->segment;
}

gex_EP_Index_t gex_EP_QueryIndex(gex_EP_t ep)
{
	return ep->index;
}

static int register_handler(gex_EP_t ep, gex_AM_Entry_t *entry)
{
	const char *call = "gex_EP_RegisterHandlers";
	unsigned int index = entry->gex_index;

	if (!index) {
		for (index = GEXI_HANDLERS - 1; ep->handlers[index].gex_fnptr;)
			index--;
		if (index < GEX_AM_INDEX_BASE)
			return gexi_refuse(GASNET_ERR_RESOURCE, call, "all %d indices are taken",
					   GEXI_HANDLERS - GEX_AM_INDEX_BASE);
	}
	if (index < GEX_AM_INDEX_BASE)
		return gexi_refuse(GASNET_ERR_BAD_ARG, call, "index %u is below %d", index,
				   GEX_AM_INDEX_BASE);
	if (ep->handlers[index].gex_fnptr)
		return gexi_refuse(GASNET_ERR_BAD_ARG, call, "index %u is taken", index);
	if (!entry->gex_fnptr || entry->gex_nargs > GEXI_MAX_ARGS)
		return gexi_refuse(GASNET_ERR_BAD_ARG, call,
				   "handler %u is NULL or takes more than %d arguments", index,
				   GEXI_MAX_ARGS);
	entry->gex_index = index;
	ep->handlers[index] = *entry;
	return GASNET_OK;
}

int gex_EP_RegisterHandlers(gex_EP_t ep, gex_AM_Entry_t *table, size_t count)
{
	int error = GASNET_OK;

	gexi_lock();
	/* Fixed indices go first, and from a copy, since their table may be read-only. */
	for (size_t i = 0; i < count && !error; i++) {
		gex_AM_Entry_t copy = table[i];

		if (copy.gex_index)
			error = register_handler(ep, &copy);
	}
	for (size_t i = 0; i < count && !error; i++)
		if (!table[i].gex_index)
			error = register_handler(ep, &table[i]);
	gexi_unlock();
	return error;
}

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
