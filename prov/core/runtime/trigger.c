/* Holds triggered operations and receives until their counter fires. */
#include "core/runtime/trigger.h"

#include "core/message/matcher.h"
#include "core/runtime/backlog.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>

struct deferred {
	struct weft_trigger trigger;
	struct weft_list entry;
	const struct weft_list *pending; /* that `entry` is on */
	struct weft_domain *domain;
	struct weft_hash_node node;
	struct weft_connection *connection; /* referenced; NULL for a receive from anyone */
	struct weft_operation *operation;   /* NULL for a receive */
	struct weft_matcher *matcher;
	struct weft_receive *receive;
};

static void destroy(struct deferred *deferred)
{
	weft_trigger_withdraw(&deferred->trigger);
	weft_hash_remove(&deferred->domain->deferred, &deferred->node);
	weft_list_unlink(&deferred->entry);
	if (deferred->connection) {
		deferred->connection->references--;
		weft_connection_release(deferred->connection);
	}
	free(deferred);
}

static void discard(const struct deferred *deferred)
{
	if (deferred->operation)
		weft_operation_free(deferred->operation);
	else
		weft_pool_put(&deferred->matcher->domain->receives, deferred->receive);
}

static void cancel(const struct deferred *deferred, const char *why)
{
	if (deferred->operation)
		weft_operation_fail(deferred->operation, -FI_ECANCELED, why);
	else
		weft_receive_fail(deferred->matcher, deferred->receive, -FI_ECANCELED, why);
}

static void fire(struct weft_trigger *trigger)
{
	struct deferred *deferred = weft_container_of(trigger, struct deferred, trigger);

	if (deferred->operation) {
		weft_operation_finish_join(deferred->operation);
		weft_backlog_post(deferred->operation, false);
	} else if (deferred->connection && !deferred->connection->routes) {
		cancel(deferred, "the source was removed from the AV");
	} else {
		weft_matcher_post(deferred->matcher, deferred->receive);
	}
	destroy(deferred);
}

static int defer(const struct deferred *draft, struct weft_deferral deferral)
{
	const void *context =
		draft->operation ? draft->operation->context : draft->receive->posted.context;
	struct deferred *deferred = malloc(sizeof(*deferred));

	if (!deferred) {
		discard(draft);
		return -FI_ENOMEM;
	}
	*deferred = *draft;
	deferred->trigger = (struct weft_trigger){ .fire = fire };
	deferred->pending = deferral.pending;
	deferred->domain = deferral.counter->waiter.domain;
	weft_hash_insert(&deferred->domain->deferred, &deferred->node,
			 weft_hash_pointer(context ? context : deferred));
	if (deferred->connection)
		deferred->connection->references++;
	weft_list_append(deferral.pending, &deferred->entry);
	weft_counter_add_trigger(deferral.counter, &deferred->trigger, deferral.threshold);
	return 0;
}

int weft_trigger_defer_operation(struct weft_operation *operation, struct weft_deferral deferral)
{
	if ((operation->flags & FI_INJECT) && !weft_operation_keep_body(operation)) {
		weft_operation_free(operation);
		return -FI_ENOMEM;
	}
	return defer(
		&(struct deferred){ .connection = operation->connection, .operation = operation },
		deferral);
}

int weft_trigger_defer_receive(struct weft_matcher *matcher, struct weft_receive *receive,
			       struct weft_deferral deferral)
{
	return defer(
		&(struct deferred){
			.connection = (struct weft_connection *)receive->posted.pattern.source,
			.matcher = matcher,
			.receive = receive },
		deferral);
}

bool weft_trigger_cancel(struct weft_domain *domain, const struct weft_list *pending, void *context)
{
	struct deferred *deferred;

	weft_hash_for_each(deferred, &domain->deferred, weft_hash_pointer(context), node) {
		if (deferred->pending != pending)
			continue;
		cancel(deferred, "the operation was cancelled");
		destroy(deferred);
		return true;
	}
	return false;
}

void weft_trigger_drop(struct weft_list *pending)
{
	struct deferred *deferred;

	weft_list_for_each_safe(deferred, pending, entry) {
		discard(deferred);
		destroy(deferred);
	}
}
