/* Holds triggered operations until their counter fires. */
#include "core/trigger.h"

#include "core/backlog.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>

struct deferred {
	struct weft_trigger trigger;
	struct weft_list entry;
	struct weft_operation *operation;
};

/* Frees the record. The caller drops the hold on the operation's peer. */
static struct weft_operation *take(struct deferred *deferred)
{
	struct weft_operation *operation = deferred->operation;

	weft_list_unlink(&deferred->trigger.entry);
	weft_list_unlink(&deferred->entry);
	free(deferred);
	return operation;
}

static void let_go(struct weft_peer *peer)
{
	peer->holds--;
	weft_peer_release(peer);
}

static void fire(struct weft_trigger *trigger)
{
	struct weft_operation *operation =
		take(weft_container_of(trigger, struct deferred, trigger));
	struct weft_peer *peer = operation->peer;

	weft_backlog_post(operation, false);
	let_go(peer);
}

int weft_trigger_defer(struct weft_operation *operation, struct weft_counter *counter,
		       uint64_t threshold)
{
	struct deferred *deferred = malloc(sizeof(*deferred));

	if (!deferred || ((operation->flags & FI_INJECT) && !weft_operation_keep_body(operation))) {
		free(deferred);
		weft_operation_free(operation);
		return -FI_ENOMEM;
	}
	*deferred = (struct deferred){ .trigger = { .threshold = threshold, .fire = fire },
				       .operation = operation };
	operation->peer->holds++;
	weft_list_append(&operation->tx->endpoint->triggered, &deferred->entry);
	weft_counter_add_trigger(counter, &deferred->trigger);
	return 0;
}

bool weft_trigger_cancel(struct weft_tx *tx, void *context)
{
	struct deferred *deferred;

	weft_list_for_each(deferred, &tx->endpoint->triggered, entry) {
		struct weft_peer *peer = deferred->operation->peer;

		if (deferred->operation->tx != tx || deferred->operation->context != context)
			continue;
		weft_operation_fail(take(deferred), -FI_ECANCELED, "the operation was cancelled");
		let_go(peer);
		return true;
	}
	return false;
}

void weft_trigger_drop(struct weft_tx *tx)
{
	struct deferred *deferred;

	weft_list_for_each_safe(deferred, &tx->endpoint->triggered, entry) {
		struct weft_peer *peer = deferred->operation->peer;

		if (deferred->operation->tx != tx)
			continue;
		weft_operation_free(take(deferred));
		let_go(peer);
	}
}
