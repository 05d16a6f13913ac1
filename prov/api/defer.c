/* Finds the counter and the threshold that a triggered post waits for. */
#include "api/defer.h"

#include "api/cntr.h"
#include "api/work.h"
#include "base/log.h"

#include <rdma/fi_trigger.h>

static int find_deferral(struct weft_context *context, const struct fi_triggered_context *given,
			 struct weft_deferral *deferral)
{
	if (context->work) {
		*deferral = context->work->start;
		return 0;
	}
	*deferral = (struct weft_deferral){ .pending = &context->origin->deferred };
	if (given && given->event_type == FI_TRIGGER_THRESHOLD) {
		deferral->counter =
			weft_cntr_core(given->trigger.threshold.cntr, context->tx.domain);
		deferral->threshold = given->trigger.threshold.threshold;
	}
	if (deferral->counter)
		return 0;
	weft_warn("FI_TRIGGER needs a threshold on a counter of this domain");
	return -FI_EINVAL;
}

int weft_defer_operation(struct weft_operation *operation)
{
	struct weft_context *context = weft_container_of(operation->tx, struct weft_context, tx);
	struct weft_deferral deferral;
	int error = find_deferral(context, operation->context, &deferral);

	if (!error)
		return weft_trigger_defer_operation(operation, deferral);
	weft_operation_free(operation);
	return error;
}

int weft_defer_receive(struct weft_context *context, struct weft_receive *receive)
{
	struct weft_deferral deferral;
	int error = find_deferral(context, receive->posted.context, &deferral);

	if (error) {
		weft_pool_put(&context->tx.domain->receives, receive);
		return error;
	}
	if (context->work) {
		receive->flags |= WEFT_COUNTED_APART;
		receive->counter = &context->work->done;
	}
	return weft_trigger_defer_receive(context->matcher, receive, deferral);
}
