/* Carries on with work that was accepted under GEX_FLAG_IMMEDIATE, but could not start yet. */
#include "am/am.h"

#include <stdlib.h>

struct deferred {
	struct gexi_task task;
	struct gexi_transfer transfer; /* its size is 0 once it has started */
	gex_Event_t caller_event;
	int credits; /* spent meanwhile, so that further calls are refused */
	size_t size;
	_Alignas(8) char message[]; /* and then any copy of the transfer's source */
};

static enum gexi_step step(struct gexi_task *task)
{
	struct deferred *deferred = (struct deferred *)task;
	struct gexi_transfer *transfer = &deferred->transfer;

	if (transfer->size && gexi_transfer_start(transfer))
		transfer->size = 0;
	if (transfer->size || !gexi_event_is_complete(transfer->event) ||
	    (deferred->size &&
	     !gexi_try_send(transfer->jobrank, deferred->message, deferred->size)))
		return GEXI_STEP_IDLE;
	gexi_spend_credits(transfer->jobrank, -deferred->credits);
	if (!gexi_event_finish(transfer->event) && deferred->caller_event)
		gexi_event_fail(deferred->caller_event);
	if (deferred->caller_event)
		gexi_event_done(deferred->caller_event);
	free(deferred);
	return GEXI_STEP_DONE;
}

void gexi_defer(struct gexi_transfer transfer, const void *message, size_t size)
{
	size_t copied = transfer.copy ? transfer.size : 0;
	struct deferred *deferred = gexi_allocate_uncleared(sizeof(*deferred) + size + copied);

	*deferred = (struct deferred){
		.task.step = step,
		.caller_event = transfer.event,
		.credits = transfer.size ? MIN(transfer.size, GEXI_CREDITS) : GEXI_CREDITS,
		.size = size,
	};
	if (size)
		memcpy(deferred->message, message, size);
	if (copied)
		transfer.local = memcpy(deferred->message + size, transfer.local, copied);
	if (transfer.event)
		gexi_event_add(transfer.event);
	transfer.event = gexi_event_create();
	transfer.copy = false;
	transfer.flags = GEX_FLAG_IMMEDIATE;
	deferred->transfer = transfer;
	gexi_lock();
	gexi_spend_credits(transfer.jobrank, deferred->credits);
	if (step(&deferred->task) != GEXI_STEP_DONE)
		gexi_task_start(&deferred->task);
	gexi_unlock();
}
