/* Creates endpoints, and answers queries about them. */
#include "job/job.h"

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
	return ep->segment;
}

gex_EP_Index_t gex_EP_QueryIndex(gex_EP_t ep)
{
	return ep->index;
}
