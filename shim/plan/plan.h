/*
 * Turns a collective call into one member's list of actions. It knows no communication library:
 * whoever runs a plan sends its messages, and matches those between two members in order.
 */
#ifndef SHIM_PLAN_H
#define SHIM_PLAN_H

#include "plan/kernels.h"

#include <weft/compiler.h>

enum weft_collective_kind {
	WEFT_BROADCAST = 1,
	WEFT_REDUCE_TO_ONE,
	WEFT_REDUCE_TO_ALL, /* with no elements, a barrier */
	/* In these, the elements are those of one member's piece. */
	WEFT_SCATTER,
	WEFT_GATHER,
	WEFT_GATHER_TO_ALL,
	WEFT_ALL_TO_ALL,
};

#define WEFT_BARRIER_BEFORE 1
#define WEFT_BARRIER_AFTER 2

struct weft_collective {
	enum weft_collective_kind kind;
	uint32_t root;
	void *target;
	const void *source;
	size_t count;
	size_t element_size;
	weft_kernel *combine;
	const void *context; /* for `combine` */
	bool keeps_order;    /* `combine` does not commute */
	uint8_t barriers;    /* WEFT_BARRIER_* */
};

/* The root of a large broadcast writes each chunk once to such a buffer, and all read it there. */
#define WEFT_BROADCAST_BUFFER_SIZE ((size_t)1 << 20)

struct weft_member {
	uint32_t rank, size;
	bool crowded;           /* the members share the processors of one host */
	char *broadcast_buffer; /* the root's, if it has one and all members map it */
};

enum weft_action_kind {
	WEFT_DO_SEND,    /* starts to send `from` */
	WEFT_DO_RECEIVE, /* starts to receive `to` */
	WEFT_DO_WAIT,    /* for the sends and receives so far */
	WEFT_DO_COMBINE, /* to = from (+) to */
	WEFT_DO_COPY,
	WEFT_DO_SHARE, /* copies to the broadcast buffer */
};

struct weft_plan_action {
	enum weft_action_kind kind;
	uint32_t peer;
	char *to;
	const char *from;
	size_t size;
};

/* Starts as zeros, and may be built again and again. */
struct weft_plan {
	struct weft_collective call; /* that the actions carry out; of kind 0 if none */
	struct weft_plan_action *actions;
	size_t length, capacity;
	char *scratch;
	size_t scratch_size;
};

/* Returns false, and leaves the plan empty, if memory runs out. */
bool weft_plan_build(struct weft_plan *plan, const struct weft_collective *call,
		     struct weft_member member);
void weft_plan_free(struct weft_plan *plan);

static inline bool weft_plan_carries_out(const struct weft_plan *plan,
					 const struct weft_collective *call)
{
	const struct weft_collective *own = &plan->call;

	return own->kind == call->kind && own->root == call->root && own->target == call->target &&
	       own->source == call->source && own->count == call->count &&
	       own->element_size == call->element_size && own->combine == call->combine &&
	       own->context == call->context && own->keeps_order == call->keeps_order &&
	       own->barriers == call->barriers;
}

#endif
