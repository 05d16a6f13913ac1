/* A domain's deferred work queue. */
#ifndef WEFT_API_WORK_H
#define WEFT_API_WORK_H

#include "api/context.h"
#include "core/runtime/trigger.h"

#include <rdma/fi_trigger.h>

/*
 * A transfer is posted through a copy of its endpoint's context whose only counter is `done`.
 * So core needs to know nothing of work: the first event on `done` ends it.
 */
struct weft_work {
	struct weft_hash *index;
	struct weft_hash_node node; /* by request */
	struct weft_list entry;
	const struct fi_deferred_work *request; /* only a name: the application may reuse it */
	struct weft_deferral start;
	struct weft_trigger end;
	struct weft_counter *counter; /* that its end changes; may be NULL */

	struct weft_context context; /* `origin` is NULL unless it is a transfer */
	struct weft_counter done;
	uint64_t event; /* the endpoint's counter that the transfer moves too, or 0 */

	bool sets; /* a counter operation's own fields */
	uint64_t value;
};

/* FI_QUEUE_WORK, FI_CANCEL_WORK and FI_FLUSH_WORK. Takes the lock. */
int weft_work_control(struct fid *fid, int command, const struct fi_deferred_work *request);
/* Frees work that has no operation or receive under way. Needs the lock. */
void weft_work_destroy(struct weft_work *work);

#endif
