/* Carries on with messages that were accepted under GEX_FLAG_IMMEDIATE, but could not leave yet. */
#include "core/credit.h"
#include "core/post.h"

#include <stdlib.h>

struct deferred {
	struct gexi_task task;
	struct gexi_transfer put; /* its size is 0 once it has started */
	gex_Event_t source_event; /* the client's, if the payload was not copied */
	int credit;               /* held meanwhile, so that further calls are refused */
	size_t size;
	_Alignas(8) char message[]; /* and then any copy of the payload */
};

static enum gexi_step step(struct gexi_task *task)
{
	struct deferred *deferred = (struct deferred *)task;
	struct gexi_transfer *put = &deferred->put;

	if (put->size && gexi_transfer_start(put))
		put->size = 0;
	if (put->size || !gexi_event_is_complete(put->event) ||
	    !gexi_fabric_inject_again(put->jobrank, deferred->message, deferred->size,
				      GEX_FLAG_IMMEDIATE))
		return GEXI_STEP_IDLE;
	gexi_spend_credit(put->jobrank, -deferred->credit);
	if (deferred->source_event)
		gexi_event_done(deferred->source_event);
	gexi_event_destroy(put->event);
	free(deferred);
	return GEXI_STEP_DONE;
}

void gexi_defer(struct gexi_transfer put, const void *message, size_t size)
{
	size_t copied = put.local_event ? 0 : put.size;
	struct deferred *deferred = gexi_allocate_aligned(sizeof(*deferred) + size + copied);

	*deferred = (struct deferred){
		.task.step = step,
		.source_event = put.local_event,
		.credit = put.size ? MIN(put.size, GEXI_CREDIT_WINDOW) : GEXI_CREDIT_WINDOW,
		.size = size,
	};
	memcpy(deferred->message, message, size);
	if (copied)
		put.local = memcpy(deferred->message + size, put.local, copied);
	if (put.local_event)
		gexi_event_add(put.local_event);
	put.event = gexi_event_create();
	put.local_event = NULL;
	put.flags = GEX_FLAG_IMMEDIATE;
	deferred->put = put;
	gexi_spend_credit(put.jobrank, deferred->credit);
	if (step(&deferred->task) != GEXI_STEP_DONE)
		gexi_task_start(&deferred->task);
}
