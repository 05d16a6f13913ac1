/* The tables of every rank's segments, and the check of an address against them. */
#include "base/base.h"

struct gexi_bound_segment gexi_attached_segments[GEXI_QUICK_RANKS];

static struct gexi_bound_segment *tables;

void gexi_bounds_init(void)
{
	tables = gexi_allocate((size_t)gasneti_nodes * (GEXI_QUERY_INDEX + 1), sizeof(*tables));
}

struct gexi_bound_segment *gexi_bound_segments(gex_EP_Index_t index)
{
	if (!index && gasneti_nodes <= GEXI_QUICK_RANKS)
		return gexi_attached_segments;
	return &tables[(size_t)index * gasneti_nodes];
}

const struct gexi_bound_segment *gexi_checked_range(const char *call, gex_TM_t tm, gex_Rank_t rank,
						    const void *address, size_t size)
{
	gex_Rank_t jobrank = gexi_checked_jobrank(call, tm, rank);
	const struct gexi_bound_segment *segment = &tm->segments[jobrank];
	uintptr_t offset = (uintptr_t)address - segment->base;

	if (weft_likely(offset < segment->size && size <= segment->size - offset) || !size)
		return segment;
	if (!segment->size)
		gexi_fatal(call, "rank %u has published no segment, so %p is outside it", jobrank,
			   address);
	gexi_fatal(call, "%zu bytes at %p are outside the segment of rank %u, %p to %p", size,
		   address, jobrank, (void *)segment->base,
		   (void *)(segment->base + segment->size));
}
