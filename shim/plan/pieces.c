/* Plans scatters, gathers and exchanges. A piece goes straight to its member, or up a tree. */
#include "plan/builder.h"

static char *target_piece(const struct builder *builder, size_t place)
{
	return (char *)builder->call->target + rank_at(builder, place) * builder->bytes;
}

static const char *source_piece(const struct builder *builder, size_t place)
{
	return (const char *)builder->call->source + rank_at(builder, place) * builder->bytes;
}

void weft_plan_scatter(struct builder *builder)
{
	if (builder->place) {
		receive_from(builder, 0, builder->call->target, builder->bytes);
		return;
	}
	for (size_t place = 1; place < builder->size; place++)
		send_to(builder, place, source_piece(builder, place), builder->bytes);
	copy(builder, builder->call->target, source_piece(builder, 0), builder->bytes);
}

void weft_plan_gather(struct builder *builder)
{
	if (builder->place) {
		send_to(builder, 0, builder->call->source, builder->bytes);
		return;
	}
	copy(builder, target_piece(builder, 0), builder->call->source, builder->bytes);
	for (size_t place = 1; place < builder->size; place++)
		receive_from(builder, place, target_piece(builder, place), builder->bytes);
}

/* Each member starts with its next, so that they do not all send to the same one. */
void weft_plan_all_to_all(struct builder *builder)
{
	size_t own = builder->place, size = builder->size;

	for (size_t step = 1; step < size; step++)
		send_to(builder, (own + step) % size, source_piece(builder, (own + step) % size),
			builder->bytes);
	copy(builder, target_piece(builder, own), source_piece(builder, own), builder->bytes);
	for (size_t step = 1; step < size; step++) {
		size_t place = (own + size - step) % size;

		receive_from(builder, place, target_piece(builder, place), builder->bytes);
	}
}

void weft_plan_gather_by_tree(struct builder *builder)
{
	size_t own = builder->place, size = builder->size, stride = 1;

	copy(builder, target_piece(builder, own), builder->call->source, builder->bytes);
	for (; stride < size && own % (stride * builder->radix) == 0; stride *= builder->radix)
		for (size_t child = own + stride;
		     child < weft_min(own + stride * builder->radix, size); child += stride)
			receive_from(builder, child, target_piece(builder, child),
				     weft_min(stride, size - child) * builder->bytes);
	wait_for_all(builder);
	if (own)
		send_to(builder, own - own % (stride * builder->radix), target_piece(builder, own),
			weft_min(stride, size - own) * builder->bytes);
}
