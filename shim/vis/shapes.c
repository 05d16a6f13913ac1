/* Cuts vector, indexed and strided descriptions into runs. */
#include "vis/vis.h"

/* Every dimension that is kept at least doubles the number of pieces. */
#define MAX_DIMENSIONS 64

/* Walks a vector list, or else an indexed one. */
struct cursor {
	bool has_vectors;
	const gex_Memvec_t *vectors;
	void *const *addresses;
	size_t size; /* at each address */
	size_t count, index;
	gex_Memvec_t rest; /* of the last entry taken */
};

struct dimension {
	ptrdiff_t target_stride, source_stride;
	size_t count;
};

GEXI_INLINE bool has_bytes(struct cursor *cursor)
{
	for (; !cursor->rest.gex_len && cursor->index < cursor->count; cursor->index++) {
		if (cursor->has_vectors)
			cursor->rest = cursor->vectors[cursor->index];
		else if (cursor->size)
			cursor->rest =
				(gex_Memvec_t){ cursor->addresses[cursor->index], cursor->size };
	}
	return cursor->rest.gex_len;
}

GEXI_INLINE struct gexi_vis_side take(struct cursor *cursor, size_t size)
{
	char *address = cursor->rest.gex_addr;

	cursor->rest = (gex_Memvec_t){ address + size, cursor->rest.gex_len - size };
	return (struct gexi_vis_side){ address, 0 };
}

GEXI_INLINE size_t total_size(const struct cursor *cursor)
{
	size_t total = cursor->count * cursor->size;

	for (size_t i = 0; cursor->has_vectors && i < cursor->count; i++)
		total += cursor->vectors[i].gex_len;
	return total;
}

GEXI_INLINE gex_Memvec_t entry_of(const struct cursor *cursor, size_t index)
{
	return cursor->has_vectors ? cursor->vectors[index]
				   : (gex_Memvec_t){ cursor->addresses[index], cursor->size };
}

/* Copies the leading entries that pair off in size and are mapped, which is usually all. */
GEXI_INLINE size_t copy_pairs(const struct gexi_bound_segment segment, const struct cursor *target,
			      const struct cursor *source, bool is_put)
{
	size_t count = MIN(target->count, source->count), index;

	for (index = 0; index < count; index++) {
		gex_Memvec_t to = entry_of(target, index), from = entry_of(source, index);
		char *local;

		if (weft_unlikely(to.gex_len != from.gex_len || !to.gex_len) ||
		    !gexi_segment_maps(&segment, is_put ? to.gex_addr : from.gex_addr, to.gex_len,
				       &local))
			break;
		gexi_copy(is_put ? local : to.gex_addr, is_put ? from.gex_addr : local, to.gex_len);
	}
	return index;
}

GEXI_INLINE gex_Event_t move_lists(const struct gexi_vis_call *call, struct cursor target,
				   struct cursor source)
{
	struct gexi_vis_transfer transfer = { .call = call };

	if (gexi_vis_is_refused(call))
		return GEX_EVENT_NO_OP;
	if (call->tm && call->rank < call->tm->size &&
	    (target.has_vectors || (target.size && source.size))) {
		const struct gexi_bound_segment *segment =
			&call->tm->segments[gexi_jobrank(call->tm, call->rank)];

		target.index = source.index =
			gexi_vis_is_put(&transfer) ? copy_pairs(*segment, &target, &source, true)
						   : copy_pairs(*segment, &target, &source, false);
	}
	if ((target.index < target.count || source.index < source.count) &&
	    total_size(&target) != total_size(&source))
		gexi_fatal(call->name, "the destination has %zu bytes, but the source has %zu",
			   total_size(&target), total_size(&source));
	while (has_bytes(&target) && has_bytes(&source)) {
		size_t size = MIN(target.rest.gex_len, source.rest.gex_len);
		struct gexi_vis_run run = { take(&target, size), take(&source, size), size, 1 };

		gexi_vis_move(&transfer, &run);
	}
	return gexi_vis_finish(&transfer);
}

gex_Event_t gexi_vis_Vector(const struct gexi_vis_call *call, size_t target_count,
			    const gex_Memvec_t *targets, size_t source_count,
			    const gex_Memvec_t *sources)
{
	return move_lists(call, (struct cursor){ true, .vectors = targets, .count = target_count },
			  (struct cursor){ true, .vectors = sources, .count = source_count });
}

gex_Event_t gexi_vis_Indexed(const struct gexi_vis_call *call, size_t target_count,
			     void *const *targets, size_t target_size, size_t source_count,
			     void *const *sources, size_t source_size)
{
	return move_lists(
		call,
		(struct cursor){ .addresses = targets, .size = target_size, .count = target_count },
		(struct cursor){
			.addresses = sources, .size = source_size, .count = source_count });
}

/* Keeps the dimensions sorted by the target's stride, so that stores run through memory. */
static void insert(struct dimension *dimensions, size_t count, struct dimension added)
{
	for (; count && labs(dimensions[count - 1].target_stride) > labs(added.target_stride);
	     count--)
		dimensions[count] = dimensions[count - 1];
	dimensions[count] = added;
}

/* Whether `outer` steps exactly over the whole of `inner`, on both sides. */
static bool continues(struct dimension inner, struct dimension outer)
{
	return (size_t)outer.target_stride == inner.target_stride * inner.count &&
	       (size_t)outer.source_stride == inner.source_stride * inner.count;
}

/* Merges dimensions into their neighbours, and returns how many are left. */
static size_t merge(struct dimension *dimensions, size_t count)
{
	size_t last = 0;

	for (size_t i = 1; i < count; i++) {
		if (continues(dimensions[last], dimensions[i]))
			dimensions[last].count *= dimensions[i].count;
		else
			dimensions[++last] = dimensions[i];
	}
	return last + 1;
}

/* dimensions[0] is the bytes of a piece, and dimensions[1] a run. */
static void move_block(struct gexi_vis_transfer *transfer, char *target, char *source,
		       const struct dimension *dimensions, size_t count)
{
	if (count <= 2) {
		struct dimension row = count == 2 ? dimensions[1] : (struct dimension){ 0, 0, 1 };
		struct gexi_vis_run run = { { target, row.target_stride },
					    { source, row.source_stride },
					    dimensions[0].count,
					    row.count };

		gexi_vis_move(transfer, &run);
		return;
	}

	const struct dimension *outer = &dimensions[count - 1];

	for (ptrdiff_t i = 0; i < (ptrdiff_t)outer->count; i++)
		move_block(transfer, target + i * outer->target_stride,
			   source + i * outer->source_stride, dimensions, count - 1);
}

gex_Event_t gexi_vis_Strided(const struct gexi_vis_call *call, void *target,
			     const ptrdiff_t *target_strides, const void *source,
			     const ptrdiff_t *source_strides, size_t element_size,
			     const size_t *counts, size_t levels)
{
	struct gexi_vis_transfer transfer = { .call = call };
	struct dimension dimensions[MAX_DIMENSIONS];
	size_t kept = 0, total = element_size;
	bool overflows = false;

	if (gexi_vis_is_refused(call))
		return GEX_EVENT_NO_OP;
	for (size_t level = 0; element_size && level < levels; level++) {
		overflows |= __builtin_mul_overflow(total, counts[level], &total);
		if (!counts[level])
			element_size = 0;
		else if (counts[level] > 1 && !overflows)
			insert(dimensions + 1, kept++,
			       (struct dimension){ target_strides[level], source_strides[level],
						   counts[level] });
	}
	if (element_size) {
		if (overflows || total > PTRDIFF_MAX)
			gexi_fatal(call->name, "the counts describe more bytes than memory has");
		dimensions[0] = (struct dimension){ 1, 1, element_size };
		move_block(&transfer, target, (char *)source, dimensions,
			   merge(dimensions, kept + 1));
	}
	return gexi_vis_finish(&transfer);
}
