/* Tagged messages, which carry collectives: by the channel to a neighbour, else by the provider. */
#include "channel/tagged.h"
#include "coll/coll.h"

#include <rdma/fi_tagged.h>

struct tagged {
	struct iovec buffer;
	void *descriptor;
	uint64_t tag;
};

static LIST_HEAD(, gexi_operation) receives;

static ssize_t post(struct gexi_operation *operation, const void *arguments)
{
	const struct tagged *tagged = arguments;

	if (operation->jobrank == GEX_RANK_INVALID)
		return fi_trecv(gexi_fabric.endpoint, tagged->buffer.iov_base,
				tagged->buffer.iov_len, tagged->descriptor, FI_ADDR_UNSPEC,
				tagged->tag, 0, operation);
	return fi_tsend(gexi_fabric.endpoint, tagged->buffer.iov_base, tagged->buffer.iov_len,
			tagged->descriptor, gexi_fabric.addresses[operation->jobrank], tagged->tag,
			operation);
}

static void start(struct gexi_operation *operation, uint64_t tag, void *buffer, size_t size,
		  gex_Event_t event)
{
	const struct tagged tagged = {
		.buffer = { buffer, size },
		.descriptor = gexi_region_open_local(&operation->caller_region, buffer, size),
		.tag = tag & gexi_fabric.tag_mask,
	};

	operation->event = event;
	/* One more level of the lock keeps handlers from running while the post waits. */
	gexi_lock();
	gexi_operation_post(operation, post, &tagged, 0);
	gexi_unlock();
}

void gexi_send_counted(gex_Rank_t jobrank, uint64_t tag, const void *source, size_t size, bool copy,
		       gex_Event_t event)
{
	struct gexi_operation *operation;

	if (gexi_channels.to[jobrank]) {
		gexi_tagged_send(gexi_channels.to[jobrank], tag, source, size, copy, event);
		return;
	}
	operation = gexi_operation_create(jobrank, 0);
	if (copy && size)
		source = operation->allocation =
			memcpy(gexi_allocate_uncleared(size), source, size);
	start(operation, tag, (void *)source, size, event);
}

void gexi_receive_counted(gex_Rank_t jobrank, uint64_t tag, void *target, size_t size,
			  unsigned int looks, gex_Event_t event)
{
	struct gexi_operation *operation;

	if (gexi_channels.to[jobrank]) {
		gexi_tagged_receive(gexi_channels.to[jobrank], tag, target, size, looks, event);
		return;
	}
	operation = gexi_operation_create(GEX_RANK_INVALID, 0);
	LIST_INSERT_HEAD(&receives, operation, posted);
	start(operation, tag, target, size, event);
}

void gexi_cancel_receives(gex_Event_t event)
{
	struct gexi_operation *operation;

	gexi_tagged_cancel_receives(event);
	LIST_FOREACH(operation, &receives, posted)
	if (operation->event == event)
		fi_cancel(&gexi_fabric.endpoint->fid, operation);
}
