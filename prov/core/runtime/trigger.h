/* Operations and receives that start when a counter reaches a threshold. */
#ifndef WEFT_RUNTIME_TRIGGER_H
#define WEFT_RUNTIME_TRIGGER_H

#include "core/connection/operation.h"
#include "core/message/receive.h"

struct weft_deferral {
	struct weft_list *pending; /* where it can be found until it starts */
	struct weft_counter *counter;
	uint64_t threshold;
};

/* Both return 0 or -FI_ENOMEM, and take what they are given either way. */

/* The operation's `connection` is set. */
int weft_trigger_defer_operation(struct weft_operation *operation, struct weft_deferral deferral);
int weft_trigger_defer_receive(struct weft_matcher *matcher, struct weft_receive *receive,
			       struct weft_deferral deferral);

/* Ends whatever is pending with this context in FI_ECANCELED. Returns whether there was one. */
bool weft_trigger_cancel(struct weft_domain *domain, const struct weft_list *pending,
			 void *context);
/* Drops all that is pending, without a completion. */
void weft_trigger_drop(struct weft_list *pending);

#endif
