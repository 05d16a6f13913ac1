/*
 * The algorithms of the collectives. Small data climbs and descends a tree, in logarithmic steps.
 * Large data is cut into one slice a rank and goes round a ring, so that no rank sends it more
 * than twice over. Among neighbours, a large broadcast goes through a stage.
 */
#include "coll/builder.h"
#include "coll/pieces.h"
#include "coll/stage.h"

#define WIDE_RADIX 8
#define CROWDED_RADIX 1024 /* a step costs every rank a turn of the scheduler */
#define EXCHANGE_LIMIT 8
#define WIDE_RADIX_LIMIT 512 /* bytes, above which a tree is binary */
#define SMALLEST_SLICE 8192
#define SMALLEST_STAGED 8192
#define LARGEST_STAGED (32 << 20) /* with the next, it bounds the length of a plan */
#define MOST_STAGE_READERS 63
#define SMALLEST_CHUNK 4096
#define LARGEST_CHUNK 32768
#define SCRATCH_KEPT (4 << 20)

/* A plan asks before it adds actions. A barrier around it asks too, for nothing. */
static char *reserve_scratch(struct builder *builder, size_t size)
{
	struct gexi_plan *plan = builder->plan;

	if (size >= plan->scratch_size) {
		free(plan->scratch);
		plan->scratch_size = (size | 63) + 1;
		plan->scratch = aligned_alloc(64, plan->scratch_size);
		if (!plan->scratch)
			gexi_fatal("collective", "out of memory for %zu bytes of scratch", size);
	}
	return plan->scratch;
}

/*
 * The tree. At the level of `stride`, the places that are multiples of it form groups of `radix`,
 * and the first of each group goes on to the next level.
 */

/* The stride of the level at which this rank is not the first of its group, or of the top. */
static size_t highest_stride(const struct builder *builder)
{
	size_t stride = 1;

	while (stride * builder->radix < builder->size &&
	       !(builder->place & (stride * builder->radix - 1)))
		stride *= builder->radix;
	return stride;
}

static size_t group_leader(const struct builder *builder, size_t stride)
{
	return builder->place & ~(stride * builder->radix - 1);
}

/* Passes `data` to the groups that this rank leads at the levels below `stride`. */
static void descend(struct builder *builder, size_t stride, const char *data)
{
	for (; stride > 1; stride /= builder->radix) {
		size_t step = stride / builder->radix;
		size_t end = MIN(builder->place + stride, builder->size);

		for (size_t child = builder->place + step; child < end; child += step)
			send_to(builder, child, data, builder->bytes);
	}
}

/*
 * Combines the values of this rank's group at one level into `result`, in the order of places, so
 * that every rank that does so gets the same bits. `own` is this rank's value.
 */
static void fold_group(struct builder *builder, size_t stride, const char *own, char *result,
		       char *scratch)
{
	const char *values[CROWDED_RADIX];
	size_t first = group_leader(builder, stride), bytes = builder->bytes, count = 0;
	size_t end = MIN(first + stride * builder->radix, builder->size);
	char *last = result; /* gathers the others, from the right */

	for (size_t place = first; place < end; place += stride) {
		bool is_last = place + stride >= end;

		if (place == builder->place) {
			values[count++] = own;
			continue;
		}
		char *room = is_last && result != own ? result : scratch;

		receive_from(builder, place, room, bytes);
		values[count++] = room;
		scratch += bytes;
		if (is_last)
			last = room;
	}
	settle(builder);
	for (size_t i = count; i-- > 0;)
		(i == count - 1 ? copy : combine)(builder, last, values[i], bytes);
	copy(builder, result, last, bytes);
}

/* Folds the groups that this rank leads below `top`, and returns where the value then is. */
static const char *ascend(struct builder *builder, size_t top, char *result, char *scratch)
{
	const char *value = builder->request->source;

	for (size_t stride = 1; stride < top && builder->place + stride < builder->size;
	     stride *= builder->radix) {
		fold_group(builder, stride, value, result, scratch);
		value = result;
	}
	return value;
}

static void broadcast_by_tree(struct builder *builder)
{
	const struct gexi_collective_call *request = builder->request;
	size_t stride = highest_stride(builder);

	if (builder->place == 0) {
		descend(builder, stride * builder->radix, request->source);
		copy(builder, request->target, request->source, builder->bytes);
	} else {
		receive_from(builder, group_leader(builder, stride), request->target,
			     builder->bytes);
		settle(builder);
		descend(builder, stride, request->target);
	}
}

/* A small top group's members exchange their values, which saves the step to a root and back. */
static void reduce_to_all_by_tree(struct builder *builder)
{
	size_t stride = highest_stride(builder), bytes = builder->bytes;
	char *scratch = reserve_scratch(builder, (MIN(builder->radix, builder->size) - 1) * bytes);
	char *target = builder->request->target;
	const char *value = ascend(builder, stride, target, scratch);
	bool at_top = stride * builder->radix >= builder->size;

	if (at_top && stride * EXCHANGE_LIMIT >= builder->size) {
		for (size_t place = 0; place < builder->size; place += stride)
			if (place != builder->place)
				send_to(builder, place, value, bytes);
		fold_group(builder, stride, value, target, scratch);
	} else if (builder->place == 0) {
		fold_group(builder, stride, value, target, scratch);
		stride *= builder->radix;
	} else {
		send_to(builder, group_leader(builder, stride), value, bytes);
		settle(builder);
		receive_from(builder, group_leader(builder, stride), target, bytes);
		settle(builder);
	}
	descend(builder, stride, target);
}

/* The origin is the root, unless order matters: then it is rank 0, which passes the result on. */
static void reduce_to_one_by_tree(struct builder *builder)
{
	const struct gexi_collective_call *request = builder->request;
	bool is_root = rank_at(builder, builder->place) == request->root;
	size_t stride = highest_stride(builder), bytes = builder->bytes;
	size_t group = MIN(builder->radix, builder->size);
	char *scratch = reserve_scratch(builder, group * bytes);
	char *result = is_root ? request->target : scratch + (group - 1) * bytes;

	if (builder->place == 0) {
		const char *value = ascend(builder, builder->size, result, scratch);

		if (is_root)
			copy(builder, result, value, bytes);
		else
			send_to(builder, request->root, value, bytes);
		return;
	}
	send_to(builder, group_leader(builder, stride), ascend(builder, stride, result, scratch),
		bytes);
	if (is_root) {
		settle(builder);
		receive_from(builder, 0, result, bytes);
	}
}

/* The ring: the places from `first` on, each with one slice of the data. */

struct slice {
	size_t offset, size;
};

/* The slice of the place that is `back` before this rank's on the ring. */
static struct slice slice_behind(const struct builder *builder, size_t first, size_t back)
{
	size_t slices = builder->size - first, element = builder->request->element_size;
	size_t index = (builder->place + 2 * slices - first - back) % slices;
	size_t share = builder->request->count / slices, extra = builder->request->count % slices;

	return (struct slice){ (index * share + MIN(index, extra)) * element,
			       (share + (index < extra)) * element };
}

static void pass_along(struct builder *builder, size_t first, const char *from, size_t from_size,
		       char *to, size_t to_size)
{
	size_t place = builder->place, last = builder->size - 1;

	receive_from(builder, place == first ? last : place - 1, to, to_size);
	send_to(builder, place == last ? first : place + 1, from, from_size);
	settle(builder);
}

/* Each place starts with its own slice of the target, and ends with all. */
static void gather_on_ring(struct builder *builder, size_t first)
{
	char *target = builder->request->target;

	for (size_t back = 0; first + back + 1 < builder->size; back++) {
		struct slice out = slice_behind(builder, first, back);
		struct slice in = slice_behind(builder, first, back + 1);

		pass_along(builder, first, target + out.offset, out.size, target + in.offset,
			   in.size);
	}
}

/* Reduces each slice on its way to its own place. Returns where this rank's then is. */
static const char *reduce_on_ring(struct builder *builder, char *target)
{
	const char *source = builder->request->source;
	size_t room = builder->bytes / builder->size + builder->request->element_size;
	struct slice out = slice_behind(builder, 0, 1);
	const char *partial = source + out.offset;

	room -= room % builder->request->element_size;
	char *scratch = reserve_scratch(builder, target && target != source ? 0 : 2 * room);

	for (size_t back = 2; back <= builder->size; back++) {
		struct slice in = slice_behind(builder, 0, back);
		char *arrival =
			target && target != source ? target + in.offset : scratch + back % 2 * room;
		char *sum = target ? target + in.offset : arrival;

		pass_along(builder, 0, partial, out.size, arrival, in.size);
		combine(builder, sum, sum == arrival ? source + in.offset : arrival, in.size);
		partial = sum;
		out = in;
	}
	return partial;
}

static void broadcast_by_ring(struct builder *builder)
{
	const struct gexi_collective_call *request = builder->request;

	if (builder->place == 0) {
		for (size_t place = 1; place < builder->size; place++) {
			struct slice slice = slice_behind(builder, 1, builder->size - 1 - place);

			send_to(builder, place, (const char *)request->source + slice.offset,
				slice.size);
		}
		copy(builder, request->target, request->source, builder->bytes);
	} else {
		struct slice slice = slice_behind(builder, 1, 0);

		receive_from(builder, 0, (char *)request->target + slice.offset, slice.size);
		settle(builder);
		gather_on_ring(builder, 1);
	}
}

static void reduce_to_all_by_ring(struct builder *builder)
{
	reduce_on_ring(builder, builder->request->target);
	gather_on_ring(builder, 0);
}

static void reduce_to_one_by_ring(struct builder *builder)
{
	char *target = builder->place == 0 ? builder->request->target : NULL;
	const char *own = reduce_on_ring(builder, target);

	if (!target)
		send_to(builder, 0, own, slice_behind(builder, 0, 0).size);
	for (size_t place = 1; target && place < builder->size; place++) {
		struct slice slice = slice_behind(builder, 0, builder->size - place);

		receive_from(builder, place, target + slice.offset, slice.size);
	}
}

/* The stage. Empty messages say that a chunk is there, or that half of the stage has been read. */

static void signal_others(struct builder *builder)
{
	for (size_t place = !builder->place; place < (builder->place ? 1 : builder->size); place++)
		send_to(builder, place, NULL, 0);
}

static void await_others(struct builder *builder)
{
	for (size_t place = !builder->place; place < (builder->place ? 1 : builder->size); place++)
		receive_from(builder, place, NULL, 0);
	settle(builder);
}

static void broadcast_by_stage(struct builder *builder)
{
	const struct gexi_collective_call *request = builder->request;
	const size_t half = GEXI_STAGE_SIZE / 2, bytes = builder->bytes;
	size_t chunk = LARGEST_CHUNK, unread_halves = 0;

	while (chunk > SMALLEST_CHUNK && 8 * chunk > bytes)
		chunk /= 2;
	for (size_t offset = 0; offset < bytes; offset += chunk) {
		char *staged = builder->stage + offset % GEXI_STAGE_SIZE;
		size_t size = MIN(chunk, bytes - offset);

		if (builder->place) {
			await_others(builder);
			copy(builder, (char *)request->target + offset, staged, size);
			if ((offset + size) % half == 0 || offset + size == bytes)
				signal_others(builder);
			continue;
		}
		if (offset % half == 0 && ++unread_halves > 2) {
			await_others(builder);
			unread_halves--;
		}
		add(builder, (struct gexi_action){ GEXI_STAGE, 0, staged,
						   (const char *)request->source + offset, size });
		signal_others(builder);
	}
	if (!builder->place)
		copy(builder, request->target, request->source, bytes);
	while (unread_halves--)
		await_others(builder);
}

static void add_call(struct gexi_plan *plan, const struct gexi_collective_call *request,
		     struct gexi_position position)
{
	static void (*const algorithms[][2])(struct builder *) = {
		[GEXI_BROADCAST] = { broadcast_by_tree, broadcast_by_ring },
		[GEXI_REDUCE_TO_ONE] = { reduce_to_one_by_tree, reduce_to_one_by_ring },
		[GEXI_REDUCE_TO_ALL] = { reduce_to_all_by_tree, reduce_to_all_by_ring },
		[GEXI_SCATTER] = { gexi_plan_scatter, gexi_plan_scatter },
		[GEXI_GATHER] = { gexi_plan_gather, gexi_plan_gather },
		[GEXI_GATHER_TO_ALL] = { gexi_plan_gather_by_tree, gexi_plan_gather_by_tree },
		[GEXI_EXCHANGE] = { gexi_plan_exchange, gexi_plan_exchange },
	};
	size_t bytes = request->count * request->element_size;
	size_t rank = position.rank, size = position.size;
	size_t wide_radix = position.crowded ? CROWDED_RADIX : WIDE_RADIX;
	size_t origin = request->keeps_order ? 0 : request->root;
	struct builder builder = {
		.plan = plan,
		.request = request,
		.bytes = bytes,
		.size = size,
		.origin = origin,
		.place = rank >= origin ? rank - origin : rank + size - origin,
		.stage = position.stage,
		.radix = bytes <= WIDE_RADIX_LIMIT ? wide_radix : 2,
	};
	bool ring = size > 1 && !request->keeps_order && request->count >= size &&
		    bytes >= size * SMALLEST_SLICE;

	if (request->kind == GEXI_BROADCAST && position.stage && size > 1 &&
	    size <= 1 + MOST_STAGE_READERS && bytes >= SMALLEST_STAGED && bytes <= LARGEST_STAGED)
		broadcast_by_stage(&builder);
	else
		algorithms[request->kind][ring](&builder);
	settle(&builder);
}

void gexi_plan_build(struct gexi_plan *plan, const struct gexi_collective_call *request,
		     bool ends_in_barrier, struct gexi_position position)
{
	size_t bytes = request->count * request->element_size;
	uint64_t shape = (uint64_t)request->root << 6 | request->barriers << 4 |
			 request->keeps_order << 3 | request->kind;
	const struct gexi_collective_call barrier = { .kind = GEXI_REDUCE_TO_ALL };

	plan->request = *request;
	plan->ends_in_barrier = ends_in_barrier;
	plan->record = (struct gexi_call_record){ bytes, request->root, request->kind,
						  gexi_mix(gexi_mix(gexi_mix(0, shape), bytes),
							   request->count) };
	plan->length = 0;
	if (request->barriers & GEXI_BARRIER_BEFORE)
		add_call(plan, &barrier, position);
	add_call(plan, request, position);
	if (request->kind == GEXI_GATHER_TO_ALL)
		add_call(plan,
			 &(struct gexi_collective_call){ .kind = GEXI_BROADCAST,
							 .target = request->target,
							 .source = request->target,
							 .count = position.size * bytes,
							 .element_size = 1 },
			 position);
	if (ends_in_barrier || (request->barriers & GEXI_BARRIER_AFTER))
		add_call(plan, &barrier, position);
}

void gexi_plan_trim(struct gexi_plan *plan)
{
	if (plan->scratch_size > SCRATCH_KEPT)
		gexi_plan_free(plan);
}

void gexi_plan_free(struct gexi_plan *plan)
{
	free(plan->actions);
	free(plan->scratch);
	*plan = (struct gexi_plan){ 0 };
}
