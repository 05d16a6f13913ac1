/* Creates, registers and destroys segments. */
#include "fabric/library.h"
#include "segment/segment.h"

#include <gasnet_mk.h>
#include <stdlib.h>

static void destroy(gex_Segment_t segment)
{
	gexi_lock();
	gexi_region_close(&segment->region);
	gexi_unlock();
	gexi_share_destroy(&segment->share, segment->address);
	free(segment);
}

int gexi_segment_create(gex_Segment_t *segment_p, const char *call, void *address, size_t size)
{
	struct gexi_segment segment = { .address = address, .size = size, .share.file = -1 };

	if (!address) {
		segment.size = (size + GASNET_PAGESIZE - 1) & -(size_t)GASNET_PAGESIZE;
		segment.address = gexi_share_create(&segment.share, segment.size);
	}
	if (!segment.address)
		return gexi_refuse(GASNET_ERR_RESOURCE, call, "cannot allocate %zu bytes: %m",
				   size);
	*segment_p = memcpy(gexi_allocate(1, sizeof(segment)), &segment, sizeof(segment));
	return GASNET_OK;
}

int gexi_segment_register(gex_Segment_t segment, const char *call)
{
	int error = 0;

	gexi_lock();
	if (gexi_fabric.endpoint && !segment->region.mr) {
		gexi_share_seal(&segment->share);
		error = gexi_region_open(&segment->region, segment->address, segment->size, true);
	}
	gexi_unlock();
	return error ? gexi_refuse(GASNET_ERR_RESOURCE, call, "cannot register %zu bytes: %s",
				   segment->size, gexi_libfabric.strerror(-error))
		     : GASNET_OK;
}

/* A segment that is older than the provider's endpoint is registered here. */
struct gexi_segment_record gexi_segment_describe(gex_Segment_t segment)
{
	struct gexi_segment_record record = { .base = (uintptr_t)segment->address,
					      .size = segment->size,
					      .share = segment->share };

	if (gexi_segment_register(segment, "fi_mr_reg"))
		gexi_fatal("fi_mr_reg", "other ranks could not reach a segment");
	if (segment->region.mr) {
		record.is_registered = true;
		record.key = fi_mr_key(segment->region.mr);
		if (gexi_fabric.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR)
			record.rma_base = record.base;
	}
	return record;
}

int gex_Segment_Create(gex_Segment_t *segment_p, gex_Client_t client, gex_Addr_t address,
		       uintptr_t size, gex_MK_t kind, gex_Flags_t flags)
{
	uintptr_t limit = address ? UINTPTR_MAX - (uintptr_t)address : gasnett_getPhysMemSz(1);
	gex_Segment_t segment = GEX_SEGMENT_INVALID;
	int error;

	if (!segment_p || !client || kind != GEX_MK_HOST || flags)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__,
				   "needs a client, the kind GEX_MK_HOST and no flags");
	if (!size || size > limit)
		return gexi_refuse(size ? GASNET_ERR_RESOURCE : GASNET_ERR_BAD_ARG, __func__,
				   "the size is %zu bytes; 1 to %zu would work", (size_t)size,
				   (size_t)limit);
	error = gexi_segment_create(&segment, __func__, address, size);
	if (segment && (error = gexi_segment_register(segment, __func__)))
		destroy(segment);
	else if (segment)
		*segment_p = segment;
	return error;
}

void gex_Segment_Destroy(gex_Segment_t segment, gex_Flags_t flags)
{
	(void)flags;
	for (gex_EP_Index_t index = 0; index < GASNET_MAXEPS; index++)
		if (gexi_endpoints[index] && gexi_endpoints[index]->segment == segment) {
			gexi_endpoints[index]->segment = GEX_SEGMENT_INVALID;
			gexi_published_segments(index)[gasneti_mynode] =
				(struct gexi_bound_segment){ 0 };
		}
	if (segment)
		destroy(segment);
}

GEXI_CLIENT_DATA(Segment, segment)

gex_Client_t gex_Segment_QueryClient(gex_Segment_t segment)
{
	(void)segment;
	return &gexi_client;
}

gex_Flags_t gex_Segment_QueryFlags(gex_Segment_t segment)
{
	(void)segment;
	return 0;
}

void *gex_Segment_QueryAddr(gex_Segment_t segment)
{
	return segment->address;
}

uintptr_t gex_Segment_QuerySize(gex_Segment_t segment)
{
	return segment->size;
}

int gex_MK_Create(gex_MK_t *kind_p, gex_Client_t client, const gex_MK_Create_args_t *arguments,
		  gex_Flags_t flags)
{
	GASNETT_UNUSED_ARGS3(kind_p, client, flags);
	return gexi_refuse(GASNET_ERR_BAD_ARG, __func__,
			   "class %d is not available: GEX_MK_HOST is the only kind",
			   arguments ? (int)arguments->gex_class : -1);
}

void gex_MK_Destroy(gex_MK_t kind, gex_Flags_t flags)
{
	(void)flags;
	gexi_fatal(__func__, "%p is not a kind that gex_MK_Create made", (void *)kind);
}
