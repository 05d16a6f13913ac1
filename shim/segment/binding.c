/* Binds segments to endpoints, and maps the neighbours' segments. */
#include "segment/segment.h"

/* This reaches what /proc does not: the client's own files, and ranks in other containers. */
static void *map_through_weft(gex_Rank_t jobrank, const struct gexi_segment_record *record)
{
	struct gexi_wait wait = { 0 };
	void *local;
	size_t size;
	int error;

	if (!gexi_fabric.weft || !record->is_registered)
		return NULL;
	gexi_lock();
	while ((error = gexi_fabric.weft->region_pointer(gexi_fabric.endpoint,
							 gexi_fabric.addresses[jobrank],
							 record->key, &local, &size)) == -FI_EAGAIN)
		gexi_wait_step(&wait);
	gexi_unlock();
	if (error && error != -FI_EOPNOTSUPP)
		gexi_peer_failed(jobrank, error, "mapping its segment");
	return error ? NULL : local;
}

/* Gives up the mapping of a segment that this one replaces. */
static char *map(const char *replaced, gex_Rank_t jobrank, const struct gexi_segment_record *record)
{
	char *local;

	gexi_lock();
	local = gexi_share_map(&record->share);
	gexi_share_unmap(replaced);
	gexi_unlock();
	return local ? local : map_through_weft(jobrank, record);
}

void gexi_segment_learn(struct gexi_bound_segment *table, gex_Rank_t jobrank,
			const struct gexi_segment_record *record, bool try_mapping)
{
	struct gexi_bound_segment *segment = &table[jobrank], learned;
	char *local = NULL;

	if (jobrank == gasneti_mynode)
		local = (char *)(uintptr_t)record->base;
	else if (try_mapping)
		local = map(segment->local, jobrank, record);
	learned = (struct gexi_bound_segment){
		.base = record->base,
		.mapped_size = local ? record->size : 0,
		.word_limit = local && record->size >= 8 ? record->size - 7 : 0,
		.local = local,
		.shift = local ? (uintptr_t)local - record->base : 0,
		.size = record->size,
		.key = record->key,
		.rma_base = record->rma_base,
	};
	/* Other threads may be using a segment that is published again. */
	if (memcmp(segment, &learned, sizeof(learned)) != 0)
		*segment = learned;
	if (gexi_is_dead(jobrank))
		gexi_mark_dead(jobrank);
}

int gex_EP_BindSegment(gex_EP_t ep, gex_Segment_t segment, gex_Flags_t flags)
{
	struct gexi_segment_record record;

	if (!ep || !segment || flags)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__,
				   "needs an endpoint, a segment and no flags");
	if (ep->segment)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__,
				   "endpoint %u already has a segment", ep->index);
	ep->segment = segment;
	record = gexi_segment_describe(segment);
	gexi_segment_learn(gexi_published_segments(ep->index), gasneti_mynode, &record, true);
	return GASNET_OK;
}

int gex_Segment_QueryBound(gex_TM_t tm, gex_Rank_t rank, void **owner_p, void **local_p,
			   uintptr_t *size_p)
{
	gex_Rank_t jobrank = gexi_checked_jobrank("gex_EP_QueryBoundSegment", tm, rank);
	const struct gexi_bound_segment *segment =
		&gexi_published_segments(tm->route & 15)[jobrank];

	if (!segment->base)
		return GASNET_ERR_BAD_ARG;
	if (owner_p)
		*owner_p = (void *)segment->base;
	if (local_p)
		*local_p = segment->local;
	if (size_p)
		*size_p = segment->size;
	return GASNET_OK;
}

gex_Event_t gex_EP_QueryBoundSegmentNB(gex_TM_t tm, gex_Rank_t rank, void **owner_p, void **local_p,
				       uintptr_t *size_p, gex_Flags_t flags)
{
	(void)flags;
	if (gex_Segment_QueryBound(tm, rank, owner_p, local_p, size_p) && size_p)
		*size_p = 0;
	return GEX_EVENT_INVALID;
}

int gasnet_getSegmentInfo(gasnet_seginfo_t *table, int count)
{
	if (!gexi_job.team)
		return gexi_refuse(GASNET_ERR_NOT_INIT, __func__, "called before start-up");
	for (gex_Rank_t rank = 0; (int)rank < count && rank < gasneti_nodes; rank++) {
		table[rank].addr = (void *)gexi_job.team->segments[rank].base;
		table[rank].size = gexi_job.team->segments[rank].size;
	}
	return GASNET_OK;
}
