/* Adds actions to a plan, for the files that hold the algorithms. */
#ifndef SHIM_BUILDER_H
#define SHIM_BUILDER_H

#include "coll/collective.h"

struct builder {
	struct gexi_plan *plan;
	const struct gexi_collective_call *request;
	size_t bytes;
	size_t size;   /* of the team */
	size_t origin; /* the rank at place 0 */
	size_t place;  /* this rank's, counted from the origin */
	size_t radix;
	char *stage;
};

static inline void add(struct builder *builder, struct gexi_action action)
{
	struct gexi_plan *plan = builder->plan;

	if (plan->length == plan->capacity) {
		plan->capacity = MAX(2 * plan->capacity, 16);
		plan->actions = reallocarray(plan->actions, plan->capacity, sizeof(action));
		if (!plan->actions)
			gexi_fatal("collective", "out of memory");
	}
	plan->actions[plan->length++] = action;
}

static inline gex_Rank_t rank_at(const struct builder *builder, size_t place)
{
	size_t rank = builder->origin + place;

	return rank < builder->size ? rank : rank - builder->size;
}

static inline void send_to(struct builder *builder, size_t place, const char *from, size_t size)
{
	add(builder, (struct gexi_action){ GEXI_SEND, rank_at(builder, place), NULL, from, size });
}

static inline void receive_from(struct builder *builder, size_t place, char *to, size_t size)
{
	add(builder, (struct gexi_action){ GEXI_RECEIVE, rank_at(builder, place), to, NULL, size });
}

static inline void settle(struct builder *builder)
{
	add(builder, (struct gexi_action){ .kind = GEXI_SETTLE });
}

static inline void combine(struct builder *builder, char *to, const char *from, size_t size)
{
	if (size)
		add(builder, (struct gexi_action){ GEXI_COMBINE, 0, to, from, size });
}

static inline void copy(struct builder *builder, char *to, const char *from, size_t size)
{
	if (size && to != from)
		add(builder, (struct gexi_action){ GEXI_COPY, 0, to, from, size });
}

#endif
