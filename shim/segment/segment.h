/* Segments: memory that other ranks may reach. */
#ifndef SHIM_SEGMENT_H
#define SHIM_SEGMENT_H

#include "fabric/fabric.h"
#include "job/job.h"
#include "segment/share.h"

struct gexi_segment {
	char *address;
	size_t size;
	struct gexi_share share; /* with no file if the memory is the client's */
	const void *client_data;
	struct gexi_region region;
};

/* What a rank tells the others about a segment. */
struct gexi_segment_record {
	uint64_t base, size, key, rma_base;
	uint64_t is_registered;
	struct gexi_share share;
};

/* The largest segment that each of a host's ranks may attach. */
uintptr_t gexi_segment_limit(gex_Rank_t ranks_on_host);

int gexi_segment_create(gex_Segment_t *segment_p, const char *call, void *address, size_t size);

/* Registers a segment with the provider, if that is open and has not seen it. */
int gexi_segment_register(gex_Segment_t segment, const char *call);
struct gexi_segment_record gexi_segment_describe(gex_Segment_t segment);

/* Fills in a rank's entry of a table of bound segments. */
void gexi_segment_learn(struct gexi_bound_segment *table, gex_Rank_t jobrank,
			const struct gexi_segment_record *record, bool try_mapping);

/*
 * The table of the segments that clients have bound at an endpoint index. Under
 * GASNET_SEGMENT_EVERYTHING that of the first is for queries only, since any address is in reach.
 */
static inline struct gexi_bound_segment *gexi_published_segments(gex_EP_Index_t index)
{
	return gexi_bound_segments(
		!index && gexi_client.variant->binds_everything ? GEXI_QUERY_INDEX : index);
}

/* For GASNET_SEGMENT_EVERYTHING, once the ranks have met. */
void gexi_bind_everything(void);

#endif
