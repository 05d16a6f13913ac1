/* Put and get when the inline path does not apply: through the provider, or with bad arguments. */
#include "rma/rma.h"
#include "segment/segment.h"

#include <rdma/fi_rma.h>

struct piece {
	struct iovec local;
	void *descriptor;
	struct fi_rma_iov remote;
	bool is_put;
};

static ssize_t post_piece(struct gexi_operation *operation, const void *arguments)
{
	const struct piece *piece = arguments;
	const struct fi_msg_rma message = {
		.msg_iov = &piece->local,
		.desc = (void **)&piece->descriptor,
		.iov_count = 1,
		.addr = gexi_fabric.addresses[operation->jobrank],
		.rma_iov = &piece->remote,
		.rma_iov_count = 1,
		.context = operation,
	};

	return piece->is_put ? fi_writemsg(gexi_fabric.endpoint, &message,
					   FI_COMPLETION | FI_DELIVERY_COMPLETE)
			     : fi_readmsg(gexi_fabric.endpoint, &message, FI_COMPLETION);
}

static void *describe_local(struct gexi_operation *operation, void *local, size_t size)
{
	gex_Segment_t own = gexi_endpoints[0]->segment;
	uintptr_t offset = own ? (uintptr_t)local - (uintptr_t)own->address : 0;

	if (own && own->region.mr && weft_range_fits(offset, size, own->size))
		return fi_mr_desc(own->region.mr);
	return gexi_region_open_local(&operation->caller_region, local, size);
}

static bool start_piece(const struct gexi_transfer *transfer, size_t offset, size_t size)
{
	const struct gexi_bound_segment *segment = transfer->segment;
	bool copied = size <= GEXI_COPIED_PUT_LIMIT &&
		      (transfer->copy || transfer->local_event || gexi_fabric.registers_local);
	struct gexi_operation *operation =
		gexi_operation_create(transfer->jobrank, copied ? size : 0);
	char *local = (char *)transfer->local + offset;
	const struct piece piece = {
		.local = { copied ? operation->data : local, size },
		.descriptor =
			copied ? operation->descriptor : describe_local(operation, local, size),
		.remote = { (uintptr_t)transfer->remote + offset - segment->base +
				    segment->rma_base,
			    size, segment->key },
		.is_put = transfer->is_put,
	};

	operation->event = transfer->event;
	if (!copied) {
		operation->local_event = transfer->local_event;
	} else if (transfer->is_put) {
		memcpy(operation->data, local, size);
	} else {
		operation->result = local;
		operation->result_size = size;
	}
	return gexi_operation_post(operation, post_piece, &piece, offset ? 0 : transfer->flags);
}

static bool start_pieces(const struct gexi_transfer *transfer)
{
	size_t limit = gexi_fabric.info->ep_attr->max_msg_size, size;
	bool started = true;

	gexi_lock();
	for (size_t offset = 0; started && offset < transfer->size; offset += size) {
		size = MIN(transfer->size - offset, limit);
		started = start_piece(transfer, offset, size);
	}
	gexi_unlock();
	return started;
}

bool gexi_transfer_start(const struct gexi_transfer *transfer)
{
	struct gexi_transfer awaited;
	char *mapped;
	bool started;

	if (gexi_segment_maps(transfer->segment, transfer->remote, transfer->size, &mapped)) {
		memcpy(transfer->is_put ? mapped : transfer->local,
		       transfer->is_put ? transfer->local : mapped, transfer->size);
		atomic_thread_fence(memory_order_acq_rel);
		return true;
	}
	/* The provider need not be open for these. */
	if (!transfer->size)
		return true;
	if (gexi_is_lost(transfer->jobrank)) {
		gexi_event_fail(transfer->event);
		return true;
	}
	if (!transfer->copy || transfer->size <= GEXI_COPIED_PUT_LIMIT)
		return start_pieces(transfer);
	awaited = *transfer;
	awaited.local_event = gexi_event_create();
	started = start_pieces(&awaited);
	gexi_event_wait(awaited.local_event);
	return started;
}

static struct gexi_transfer describe(const char *call, gex_TM_t tm, gex_Rank_t rank,
				     const void *remote, const void *local, size_t size,
				     gex_Flags_t flags)
{
	gex_Rank_t jobrank = gexi_checked_jobrank(call, tm, rank);

	if (flags & GEX_FLAG_PEER_SEG_OFFSET)
		remote = (const void *)((uintptr_t)remote + tm->segments[jobrank].base);
	if (flags & GEX_FLAG_SELF_SEG_OFFSET) {
		gex_TM_t self = &tm->endpoint->pairs[tm->endpoint->index];

		local = (const void *)((uintptr_t)local + self->segments[gasneti_mynode].base);
		gexi_checked_range(call, self, gasneti_mynode, local, size);
	}
	return (struct gexi_transfer){
		.jobrank = jobrank,
		.segment = gexi_checked_range(call, tm, rank, remote, size),
		.remote = remote,
		.local = (void *)local,
		.size = size,
		.flags = flags,
	};
}

gex_Event_t gexi_put_unmapped(gex_TM_t tm, gex_Rank_t rank, void *target, const void *source,
			      size_t size, gex_Event_t *lc_opt, gex_Flags_t flags,
			      enum gexi_sync sync)
{
	static const char *const calls[] = { "gex_RMA_PutBlocking", "gex_RMA_PutNB",
					     "gex_RMA_PutNBI" };
	struct gexi_transfer put = describe(calls[sync], tm, rank, target, source, size, flags);
	bool wants_leaf = (uintptr_t)lc_opt > (uintptr_t)GEX_EVENT_GROUP;
	gex_Event_t result;

	put.is_put = true;
	put.event = gexi_sync_begin(sync, GEX_EC_PUT);
	put.copy = lc_opt == GEX_EVENT_NOW || (wants_leaf && sync != GEXI_EXPLICIT);
	if (!put.copy && lc_opt != GEX_EVENT_DEFER)
		put.local_event = gex_Event_QueryLeaf(put.event, GEX_EC_LC);
	result = gexi_sync_end(sync, put.event, gexi_transfer_start(&put));
	if (wants_leaf)
		*lc_opt = result && result != GEX_EVENT_NO_OP ? put.local_event : GEX_EVENT_INVALID;
	return result;
}

gex_Event_t gexi_get_unmapped(gex_TM_t tm, void *target, gex_Rank_t rank, const void *source,
			      size_t size, gex_Flags_t flags, enum gexi_sync sync)
{
	static const char *const calls[] = { "gex_RMA_GetBlocking", "gex_RMA_GetNB",
					     "gex_RMA_GetNBI" };
	struct gexi_transfer get = describe(calls[sync], tm, rank, source, target, size, flags);

	get.event = gexi_sync_begin(sync, GEX_EC_GET);
	return gexi_sync_end(sync, get.event, gexi_transfer_start(&get));
}

void gexi_refuse_value_size(size_t size)
{
	gexi_fatal("gex_RMA_PutVal or gex_RMA_GetVal", "a value has at most %zu bytes, not %zu",
		   sizeof(gex_RMA_Value_t), size);
}
