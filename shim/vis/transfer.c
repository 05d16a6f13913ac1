/* Moves the runs of a non-contiguous transfer, and completes it. */
#include "vis/vis.h"

/* A client's handler, to be run at the peer once a put's data is there. */
struct peer_completion {
	gex_AM_Index_t handler;
	size_t size;
	char payload[GEX_VIS_MAX_PEERCOMPLETION];
};

struct deferred_completion {
	struct gexi_task task;
	gex_Event_t data; /* the root that the put's work counts on */
	gex_Event_t client;
	gex_TM_t pair; /* the team may be destroyed meanwhile */
	gex_Rank_t jobrank;
	struct peer_completion completion;
};

static _Thread_local struct peer_completion armed;

/* The event that the client waits for. */
static gex_Event_t client_event(struct gexi_vis_transfer *transfer)
{
	if (transfer->call->sync == GEXI_IMPLICIT)
		return gexi_event_implicit(transfer->call->direction);
	transfer->root = gexi_event_create();
	return gexi_event_leaf(transfer->root, transfer->call->direction);
}

/* Checks the remote side of a run. Returns where it is mapped, or NULL. */
static char *map_side(const struct gexi_vis_call *call, const struct gexi_vis_side *side,
		      size_t size, size_t count)
{
	ptrdiff_t reach;
	char *local;

	if (__builtin_mul_overflow(side->stride, count - 1, &reach) || reach == PTRDIFF_MIN ||
	    __builtin_add_overflow(size, labs(reach), &size))
		gexi_fatal(call->name, "%zu strides of %td leave the segment", count, side->stride);

	ptrdiff_t lowest = MIN(reach, 0);
	const void *start = (const void *)((uintptr_t)side->address + lowest);

	return gexi_segment_maps(gexi_checked_range(call->name, call->tm, call->rank, start, size),
				 start, size, &local)
		       ? local - lowest
		       : NULL;
}

static void move_pieces(struct gexi_vis_transfer *transfer, const struct gexi_vis_run *run)
{
	const struct gexi_vis_call *call = transfer->call;
	gex_Rank_t jobrank = gexi_jobrank(call->tm, call->rank);
	bool is_put = gexi_vis_is_put(transfer);

	for (ptrdiff_t i = 0; i < (ptrdiff_t)run->count; i++) {
		char *target = run->target.address + i * run->target.stride;
		char *source = run->source.address + i * run->source.stride;
		const struct gexi_transfer piece = {
			.jobrank = jobrank,
			.segment = &call->tm->segments[jobrank],
			.remote = is_put ? target : source,
			.local = is_put ? source : target,
			.size = run->size,
			.is_put = is_put,
			/* Copying the source makes local completion immediate. */
			.copy = is_put && (call->flags & GEX_FLAG_ENABLE_LEAF_LC),
			.flags = call->flags & GEX_FLAG_IMMEDIATE,
			.event = transfer->counted,
		};

		if ((piece.flags && piece.copy) || !gexi_transfer_start(&piece))
			gexi_defer(piece, NULL, 0);
	}
}

bool gexi_vis_is_refused(const struct gexi_vis_call *call)
{
	gex_Rank_t jobrank;

	if (!(call->flags & GEX_FLAG_IMMEDIATE))
		return false;
	jobrank = gexi_checked_jobrank(call->name, call->tm, call->rank);
	return !call->tm->segments[jobrank].local && !gexi_may_promise(jobrank);
}

void gexi_vis_move(struct gexi_vis_transfer *transfer, const struct gexi_vis_run *run)
{
	bool is_put = gexi_vis_is_put(transfer);
	char *local = map_side(transfer->call, is_put ? &run->target : &run->source, run->size,
			       run->count);

	if (local) {
		gexi_vis_copy(&(struct gexi_vis_run){
			{ is_put ? local : run->target.address, run->target.stride },
			{ is_put ? run->source.address : local, run->source.stride },
			run->size,
			run->count });
		return;
	}
	if (!transfer->counted)
		transfer->counted = armed.handler ? gexi_event_create() : client_event(transfer);
	if (run->size <= GEXI_VIS_PACKED_LIMIT)
		gexi_vis_pack(transfer, run);
	else
		move_pieces(transfer, run);
}

static void send_completion(gex_TM_t pair, gex_Rank_t jobrank,
			    const struct peer_completion *completion)
{
	gex_AM_RequestMedium1(pair, jobrank, GEXI_HANDLER_VIS_COMPLETION, completion->payload,
			      completion->size, GEX_EVENT_NOW, GEXI_FLAG_INTERNAL,
			      completion->handler);
}

static void on_completion(gex_Token_t token, void *payload, size_t size, gex_AM_Arg_t handler)
{
	gexi_run_client_handler(token, handler, payload, size);
}

static enum gexi_step complete_when_delivered(struct gexi_task *task)
{
	struct deferred_completion *deferred = (struct deferred_completion *)task;

	if (!gexi_event_is_complete(deferred->data))
		return GEXI_STEP_IDLE;
	if (gexi_event_has_failed(deferred->data))
		gexi_event_fail(deferred->client);
	else
		send_completion(deferred->pair, deferred->jobrank, &deferred->completion);
	gexi_event_done(deferred->client);
	gexi_event_destroy(deferred->data);
	free(deferred);
	return GEXI_STEP_DONE;
}

static void complete_at_peer(struct gexi_vis_transfer *transfer)
{
	const struct gexi_vis_call *call = transfer->call;
	gex_Rank_t jobrank = gexi_checked_jobrank(call->name, call->tm, call->rank);
	gex_TM_t pair = gex_TM_Pair(call->tm->endpoint, call->tm->route & 15);

	if (!gexi_vis_is_put(transfer))
		gexi_fatal(call->name, "only a put can have a peer completion handler");
	if (transfer->counted) {
		struct deferred_completion *deferred = gexi_allocate(1, sizeof(*deferred));

		*deferred = (struct deferred_completion){
			.task.step = complete_when_delivered,
			.data = transfer->counted,
			.client = client_event(transfer),
			.pair = pair,
			.jobrank = jobrank,
			.completion = armed,
		};
		gexi_event_add(deferred->client);
		gexi_lock();
		gexi_task_start(&deferred->task);
		gexi_unlock();
	} else {
		send_completion(pair, jobrank, &armed);
	}
	armed.handler = 0;
}

gex_Event_t gexi_vis_finish(struct gexi_vis_transfer *transfer)
{
	/* Orders the copies as gexi_put and gexi_get order theirs. */
	atomic_thread_fence(memory_order_acq_rel);
	if (transfer->packet)
		gexi_vis_send_packet(transfer);
	if (armed.handler)
		complete_at_peer(transfer);
	if (transfer->call->sync == GEXI_EXPLICIT)
		return transfer->root;
	gex_Event_Wait(transfer->root);
	return GEX_EVENT_INVALID;
}

void gex_VIS_SetPeerCompletionHandler(gex_AM_Index_t handler, const void *payload, size_t size,
				      gex_Flags_t flags)
{
	(void)flags;
	armed.handler = handler;
	armed.size = handler ? size : 0;
	if (armed.size > GEX_VIS_MAX_PEERCOMPLETION)
		gexi_fatal(__func__, "a payload of %zu bytes is over the limit of %zu", size,
			   GEX_VIS_MAX_PEERCOMPLETION);
	if (armed.size)
		memcpy(armed.payload, payload, size);
}

void gexi_vis_init(void)
{
	gexi_internal_handlers[GEXI_HANDLER_VIS_COMPLETION] = on_completion;
	gexi_vis_packets_init();
}
