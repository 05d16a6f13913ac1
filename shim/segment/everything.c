/* GASNET_SEGMENT_EVERYTHING, in which the first endpoint reaches the whole address space. */
#include "fabric/library.h"
#include "segment/segment.h"

#include <stdlib.h>

void gexi_bind_everything(void)
{
	static struct gexi_segment everything = { .size = UINTPTR_MAX, .share.file = -1 };
	struct gexi_segment_record own, *records = gexi_allocate(gasneti_nodes, sizeof(own));
	int error;

	gexi_lock();
	error = gexi_region_open(&everything.region, NULL, everything.size, true);
	gexi_unlock();
	if (error)
		gexi_fatal("gex_Client_Init",
			   "provider %s cannot register the whole address space (%s); build with "
			   "GASNET_SEGMENT_LARGE, or use weft",
			   gexi_fabric.info->fabric_attr->prov_name,
			   gexi_libfabric.strerror(-error));
	own = gexi_segment_describe(&everything);
	gexi_client.launcher->allgather(&own, records, sizeof(own));
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		gexi_segment_learn(gexi_bound_segments(0), rank, &records[rank], false);
	gexi_bound_segments(0)[gasneti_mynode].mapped_size = everything.size;
	free(records);
}
