/* Checks the arguments of the gex_Coll_* calls, and starts them. */
#include "coll/coll.h"

gex_Event_t gex_Coll_BarrierNB(gex_TM_t tm, gex_Flags_t flags)
{
	static const struct weft_collective barrier = { .kind = WEFT_REDUCE_TO_ALL };

	(void)flags;
	gexi_check_team(__func__, tm);
	return gexi_collective_start(tm, &barrier);
}

void gex_Coll_BarrierBlocking(gex_TM_t tm, gex_Flags_t flags)
{
	gex_Event_Wait(gex_Coll_BarrierNB(tm, flags));
}

gex_Event_t gex_Coll_BroadcastNB(gex_TM_t tm, gex_Rank_t root, void *target, const void *source,
				 size_t size, gex_Flags_t flags)
{
	const struct weft_collective collective = {
		.kind = WEFT_BROADCAST,
		.root = root,
		.target = target,
		.source = source,
		.count = size,
		.element_size = 1,
	};

	(void)flags;
	gexi_check_team(__func__, tm);
	gexi_checked_jobrank(__func__, tm, root);
	gexi_check_buffer(__func__, "destination", target, size);
	if (root == tm->rank)
		gexi_check_buffer(__func__, "source", source, size);
	return gexi_collective_start(tm, &collective);
}

_Static_assert(GEX_DT_I32 == 1 << WEFT_INT32 && GEX_DT_DBL == 1 << WEFT_DOUBLE,
	       "types are in one order");

/* NULL unless `type` is one built-in type. */
static const struct weft_kernels *kernels_of(gex_DT_t type)
{
	return type && type < GEX_DT_USER && !(type & (type - 1))
		       ? &weft_kernels[__builtin_ctz(type)]
		       : NULL;
}

static _Noreturn void refuse_operator(const char *call, gex_DT_t type, gex_OP_t op)
{
	char type_name[gasnett_format_dt(NULL, type)], op_name[gasnett_format_op(NULL, op)];

	gasnett_format_dt(type_name, type);
	gasnett_format_op(op_name, op);
	gexi_fatal(call, "%s is not a reduction of %s", op_name, type_name);
}

static weft_kernel *builtin_operator(const char *call, gex_DT_t type, gex_OP_t op)
{
	static const gex_OP_t ops[WEFT_OPERATORS] = {
		[WEFT_ADD] = GEX_OP_ADD, [WEFT_MULTIPLY] = GEX_OP_MULT, [WEFT_MIN] = GEX_OP_MIN,
		[WEFT_MAX] = GEX_OP_MAX, [WEFT_AND] = GEX_OP_AND,       [WEFT_OR] = GEX_OP_OR,
		[WEFT_XOR] = GEX_OP_XOR,
	};
	const struct weft_kernels *kernels = kernels_of(type);

	for (size_t i = 0; kernels && i < WEFT_OPERATORS; i++)
		if (op == ops[i] && kernels->of[i])
			return kernels->of[i];
	refuse_operator(call, type, op);
}

/* `collective` comes with the client's function, which a built-in operator replaces. */
static gex_Event_t reduce(const char *call, gex_TM_t tm, struct weft_collective *collective,
			  gex_DT_t type, gex_OP_t op)
{
	size_t bytes;

	gexi_check_team(call, tm);
	gexi_checked_jobrank(call, tm, collective->root);
	if (op != GEX_OP_USER && op != GEX_OP_USER_NC)
		collective->combine = builtin_operator(call, type, op);
	else if (!collective->combine)
		gexi_fatal(call, "the operator function is NULL");
	if (!collective->element_size ||
	    (type != GEX_DT_USER &&
	     (!kernels_of(type) || collective->element_size != kernels_of(type)->element_size)))
		gexi_fatal(call, "%zu is not the size of the data type", collective->element_size);
	if (__builtin_mul_overflow(collective->count, collective->element_size, &bytes) ||
	    bytes > PTRDIFF_MAX / 2)
		gexi_fatal(call, "%zu elements of %zu bytes do not fit in memory",
			   collective->count, collective->element_size);
	gexi_check_buffer(call, "source", collective->source, bytes);
	if (collective->kind == WEFT_REDUCE_TO_ALL || collective->root == tm->rank)
		gexi_check_buffer(call, "destination", collective->target, bytes);
	return gexi_collective_start(tm, collective);
}

/* The two reductions name their arguments alike. */
#define REDUCTION(kind, root)                                                                      \
	(&(struct weft_collective){ kind, root, target, source, count, element_size, function,     \
				    client_data, op == GEX_OP_USER_NC, 0 })

gex_Event_t gex_Coll_ReduceToOneNB(gex_TM_t tm, gex_Rank_t root, void *target, const void *source,
				   gex_DT_t type, size_t element_size, size_t count, gex_OP_t op,
				   gex_Coll_ReduceFn_t function, void *client_data,
				   gex_Flags_t flags GEXI_UNUSED)
{
	return reduce(__func__, tm, REDUCTION(WEFT_REDUCE_TO_ONE, root), type, op);
}

gex_Event_t gex_Coll_ReduceToAllNB(gex_TM_t tm, void *target, const void *source, gex_DT_t type,
				   size_t element_size, size_t count, gex_OP_t op,
				   gex_Coll_ReduceFn_t function, void *client_data,
				   gex_Flags_t flags GEXI_UNUSED)
{
	return reduce(__func__, tm, REDUCTION(WEFT_REDUCE_TO_ALL, 0), type, op);
}

void gexi_allgather(gex_TM_t tm, const void *mine, void *all, size_t size)
{
	const struct weft_collective collective = {
		.kind = WEFT_GATHER_TO_ALL,
		.target = all,
		.source = mine,
		.count = size,
		.element_size = 1,
	};

	if (!gexi_event_finish(gexi_collective_start(tm, &collective)))
		gexi_fatal("collective", "a member of the team has died: see gexw_TM_Shrink");
}
