/* Adds actions to a plan, for the files that hold the algorithms. */
#ifndef SHIM_BUILDER_H
#define SHIM_BUILDER_H

#include "plan/plan.h"

#include <stdlib.h>

struct builder {
	struct weft_plan *plan;
	const struct weft_collective *call;
	size_t bytes;
	size_t size;   /* of the team */
	size_t origin; /* the rank at place 0 */
	size_t place;  /* this rank's, counted from the origin */
	size_t radix;
	char *broadcast_buffer;
	bool crowded, is_out_of_memory;
};

static inline void add(struct builder *builder, struct weft_plan_action action)
{
	struct weft_plan *plan = builder->plan;

	if (plan->length == plan->capacity) {
		size_t capacity = weft_max(2 * plan->capacity, 16);
		void *actions = reallocarray(plan->actions, capacity, sizeof(action));

		builder->is_out_of_memory |= !actions;
		if (!actions)
			return;
		plan->actions = actions;
		plan->capacity = capacity;
	}
	plan->actions[plan->length++] = action;
}

static inline uint32_t rank_at(const struct builder *builder, size_t place)
{
	size_t rank = builder->origin + place;

	return rank < builder->size ? rank : rank - builder->size;
}

static inline void send_to(struct builder *builder, size_t place, const char *from, size_t size)
{
	add(builder,
	    (struct weft_plan_action){ WEFT_DO_SEND, rank_at(builder, place), NULL, from, size });
}

static inline void receive_from(struct builder *builder, size_t place, char *to, size_t size)
{
	add(builder,
	    (struct weft_plan_action){ WEFT_DO_RECEIVE, rank_at(builder, place), to, NULL, size });
}

static inline void wait_for_all(struct builder *builder)
{
	add(builder, (struct weft_plan_action){ .kind = WEFT_DO_WAIT });
}

static inline void combine(struct builder *builder, char *to, const char *from, size_t size)
{
	if (size)
		add(builder, (struct weft_plan_action){ WEFT_DO_COMBINE, 0, to, from, size });
}

static inline void copy(struct builder *builder, char *to, const char *from, size_t size)
{
	if (size && to != from)
		add(builder, (struct weft_plan_action){ WEFT_DO_COPY, 0, to, from, size });
}

/* pieces.c. The last gathers at rank 0, through the targets of the members on the way. */
void weft_plan_scatter(struct builder *builder);
void weft_plan_gather(struct builder *builder);
void weft_plan_all_to_all(struct builder *builder);
void weft_plan_gather_by_tree(struct builder *builder);

#endif
