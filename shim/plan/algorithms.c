/*
 * The algorithms of the collectives. Small data climbs and descends a tree, in logarithmic steps.
 * Large data is cut into one slice a rank and goes round a ring, so that no rank sends it more
 * than twice over. Among neighbours, a large broadcast goes through a shared buffer.
 */
#include "plan/builder.h"

#define WIDE_RADIX 8
#define CROWDED_RADIX 1024 /* a step costs every rank a turn of the scheduler */
#define EXCHANGE_LIMIT 8
#define WIDE_RADIX_LIMIT 512 /* bytes, above which a tree is binary */
#define SMALLEST_SLICE 8192
#define SMALLEST_BUFFERED 8192
#define LARGEST_BUFFERED (32 << 20) /* with the next, it bounds the length of a plan */
#define MOST_BUFFER_READERS 63
#define SMALLEST_CHUNK 4096
#define LARGEST_CHUNK 32768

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
		size_t end = weft_min(builder->place + stride, builder->size);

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
	size_t end = weft_min(first + stride * builder->radix, builder->size);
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
	wait_for_all(builder);
	for (size_t i = count; i-- > 0;)
		(i == count - 1 ? copy : combine)(builder, last, values[i], bytes);
	copy(builder, result, last, bytes);
}

/* Folds the groups that this rank leads below `top`, and returns where the value then is. */
static const char *ascend(struct builder *builder, size_t top, char *result, char *scratch)
{
	const char *value = builder->call->source;

	for (size_t stride = 1; stride < top && builder->place + stride < builder->size;
	     stride *= builder->radix) {
		fold_group(builder, stride, value, result, scratch);
		value = result;
	}
	return value;
}

static void broadcast_by_tree(struct builder *builder)
{
	const struct weft_collective *call = builder->call;
	size_t stride = highest_stride(builder);

	if (builder->place == 0) {
		descend(builder, stride * builder->radix, call->source);
		copy(builder, call->target, call->source, builder->bytes);
	} else {
		receive_from(builder, group_leader(builder, stride), call->target, builder->bytes);
		wait_for_all(builder);
		descend(builder, stride, call->target);
	}
}

/* A small top group's members exchange their values, which saves the step to a root and back. */
static void reduce_to_all_by_tree(struct builder *builder)
{
	size_t stride = highest_stride(builder), bytes = builder->bytes;
	char *scratch = builder->plan->scratch;
	char *target = builder->call->target;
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
		wait_for_all(builder);
		receive_from(builder, group_leader(builder, stride), target, bytes);
		wait_for_all(builder);
	}
	descend(builder, stride, target);
}

/* The origin is the root, unless order matters: then it is rank 0, which passes the result on. */
static void reduce_to_one_by_tree(struct builder *builder)
{
	const struct weft_collective *call = builder->call;
	bool is_root = rank_at(builder, builder->place) == call->root;
	size_t stride = highest_stride(builder), bytes = builder->bytes;
	size_t group = weft_min(builder->radix, builder->size);
	char *scratch = builder->plan->scratch;
	char *result = is_root ? call->target : scratch + (group - 1) * bytes;

	if (builder->place == 0) {
		const char *value = ascend(builder, builder->size, result, scratch);

		if (is_root)
			copy(builder, result, value, bytes);
		else
			send_to(builder, call->root, value, bytes);
		return;
	}
	send_to(builder, group_leader(builder, stride), ascend(builder, stride, result, scratch),
		bytes);
	if (is_root) {
		wait_for_all(builder);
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
	size_t slices = builder->size - first, element = builder->call->element_size;
	size_t index = (builder->place + 2 * slices - first - back) % slices;
	size_t share = builder->call->count / slices, extra = builder->call->count % slices;

	return (struct slice){ (index * share + weft_min(index, extra)) * element,
			       (share + (index < extra)) * element };
}

static size_t largest_slice(const struct builder *builder)
{
	return (builder->call->count / builder->size + 1) * builder->call->element_size;
}

static void pass_along(struct builder *builder, size_t first, const char *from, size_t from_size,
		       char *to, size_t to_size)
{
	size_t place = builder->place, last = builder->size - 1;

	receive_from(builder, place == first ? last : place - 1, to, to_size);
	send_to(builder, place == last ? first : place + 1, from, from_size);
	wait_for_all(builder);
}

/* Each place starts with its own slice of the target, and ends with all. */
static void gather_on_ring(struct builder *builder, size_t first)
{
	char *target = builder->call->target;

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
	const char *source = builder->call->source;
	size_t room = largest_slice(builder);
	char *scratch = builder->plan->scratch;
	struct slice out = slice_behind(builder, 0, 1);
	const char *partial = source + out.offset;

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
	const struct weft_collective *call = builder->call;

	if (builder->place == 0) {
		for (size_t place = 1; place < builder->size; place++) {
			struct slice slice = slice_behind(builder, 1, builder->size - 1 - place);

			send_to(builder, place, (const char *)call->source + slice.offset,
				slice.size);
		}
		copy(builder, call->target, call->source, builder->bytes);
	} else {
		struct slice slice = slice_behind(builder, 1, 0);

		receive_from(builder, 0, (char *)call->target + slice.offset, slice.size);
		wait_for_all(builder);
		gather_on_ring(builder, 1);
	}
}

static void reduce_to_all_by_ring(struct builder *builder)
{
	reduce_on_ring(builder, builder->call->target);
	gather_on_ring(builder, 0);
}

static void reduce_to_one_by_ring(struct builder *builder)
{
	char *target = builder->place == 0 ? builder->call->target : NULL;
	const char *own = reduce_on_ring(builder, target);

	if (!target)
		send_to(builder, 0, own, slice_behind(builder, 0, 0).size);
	for (size_t place = 1; target && place < builder->size; place++) {
		struct slice slice = slice_behind(builder, 0, builder->size - place);

		receive_from(builder, place, target + slice.offset, slice.size);
	}
}

/* The broadcast buffer. Empty messages say that a chunk is there, or that a half has been read. */

static void signal_others(struct builder *builder)
{
	for (size_t place = !builder->place; place < (builder->place ? 1 : builder->size); place++)
		send_to(builder, place, NULL, 0);
}

static void await_others(struct builder *builder)
{
	for (size_t place = !builder->place; place < (builder->place ? 1 : builder->size); place++)
		receive_from(builder, place, NULL, 0);
	wait_for_all(builder);
}

static void broadcast_by_buffer(struct builder *builder)
{
	const struct weft_collective *call = builder->call;
	const size_t half = WEFT_BROADCAST_BUFFER_SIZE / 2, bytes = builder->bytes;
	size_t chunk = LARGEST_CHUNK, unread_halves = 0;

	/* Small chunks let the readers start early, if they have cores to do it on. */
	while (!builder->crowded && chunk > SMALLEST_CHUNK && 8 * chunk > bytes)
		chunk /= 2;
	for (size_t offset = 0; offset < bytes; offset += chunk) {
		char *shared = builder->broadcast_buffer + offset % WEFT_BROADCAST_BUFFER_SIZE;
		size_t size = weft_min(chunk, bytes - offset);

		if (builder->place) {
			await_others(builder);
			copy(builder, (char *)call->target + offset, shared, size);
			if ((offset + size) % half == 0 || offset + size == bytes)
				signal_others(builder);
			continue;
		}
		if (offset % half == 0 && ++unread_halves > 2) {
			await_others(builder);
			unread_halves--;
		}
		add(builder,
		    (struct weft_plan_action){ WEFT_DO_SHARE, 0, shared,
					       (const char *)call->source + offset, size });
		signal_others(builder);
	}
	if (!builder->place)
		copy(builder, call->target, call->source, bytes);
	while (unread_halves--)
		await_others(builder);
}

/* Makes the scratch space that a reduction's actions will point into. */
static bool reserve_scratch(const struct builder *builder, bool ring)
{
	const struct weft_collective *call = builder->call;
	bool to_all = call->kind == WEFT_REDUCE_TO_ALL;
	bool sums_in_target = (to_all || !builder->place) && call->target != call->source;
	struct weft_plan *plan = builder->plan;
	size_t size = !ring ? (weft_min(builder->radix, builder->size) - to_all) * builder->bytes
		      : sums_in_target ? 0
				       : 2 * largest_slice(builder);

	if ((!to_all && call->kind != WEFT_REDUCE_TO_ONE) || size < plan->scratch_size)
		return true;
	free(plan->scratch);
	plan->scratch_size = weft_align_up(size + 1, WEFT_LINE);
	plan->scratch = aligned_alloc(WEFT_LINE, plan->scratch_size);
	return plan->scratch;
}

static bool add_call(struct weft_plan *plan, const struct weft_collective *call,
		     struct weft_member member)
{
	static void (*const algorithms[][2])(struct builder *) = {
		[WEFT_BROADCAST] = { broadcast_by_tree, broadcast_by_ring },
		[WEFT_REDUCE_TO_ONE] = { reduce_to_one_by_tree, reduce_to_one_by_ring },
		[WEFT_REDUCE_TO_ALL] = { reduce_to_all_by_tree, reduce_to_all_by_ring },
		[WEFT_SCATTER] = { weft_plan_scatter, weft_plan_scatter },
		[WEFT_GATHER] = { weft_plan_gather, weft_plan_gather },
		[WEFT_GATHER_TO_ALL] = { weft_plan_gather_by_tree, weft_plan_gather_by_tree },
		[WEFT_ALL_TO_ALL] = { weft_plan_all_to_all, weft_plan_all_to_all },
	};
	size_t bytes = call->count * call->element_size;
	size_t rank = member.rank, size = member.size;
	size_t wide_radix = member.crowded ? CROWDED_RADIX : WIDE_RADIX;
	size_t origin = call->keeps_order ? 0 : call->root;
	struct builder builder = {
		.plan = plan,
		.call = call,
		.bytes = bytes,
		.size = size,
		.origin = origin,
		.place = rank >= origin ? rank - origin : rank + size - origin,
		.broadcast_buffer = member.broadcast_buffer,
		.crowded = member.crowded,
		.radix = bytes <= WIDE_RADIX_LIMIT ? wide_radix : 2,
	};
	bool ring = size > 1 && !call->keeps_order && call->count >= size &&
		    bytes >= size * SMALLEST_SLICE;

	if (!reserve_scratch(&builder, ring))
		return false;
	if (call->kind == WEFT_BROADCAST && member.broadcast_buffer && size > 1 &&
	    size <= 1 + MOST_BUFFER_READERS && bytes >= SMALLEST_BUFFERED &&
	    bytes <= LARGEST_BUFFERED)
		broadcast_by_buffer(&builder);
	else
		algorithms[call->kind][ring](&builder);
	wait_for_all(&builder);
	return !builder.is_out_of_memory;
}

bool weft_plan_build(struct weft_plan *plan, const struct weft_collective *call,
		     struct weft_member member)
{
	const struct weft_collective barrier = { .kind = WEFT_REDUCE_TO_ALL };
	const struct weft_collective gathered = {
		.kind = WEFT_BROADCAST,
		.target = call->target,
		.source = call->target,
		.count = member.size * call->count * call->element_size,
		.element_size = 1,
	};

	plan->call = *call;
	plan->length = 0;
	if ((!(call->barriers & WEFT_BARRIER_BEFORE) || add_call(plan, &barrier, member)) &&
	    add_call(plan, call, member) &&
	    (call->kind != WEFT_GATHER_TO_ALL || add_call(plan, &gathered, member)) &&
	    (!(call->barriers & WEFT_BARRIER_AFTER) || add_call(plan, &barrier, member)))
		return true;
	weft_plan_free(plan);
	return false;
}

void weft_plan_free(struct weft_plan *plan)
{
	free(plan->actions);
	free(plan->scratch);
	*plan = (struct weft_plan){ 0 };
}
