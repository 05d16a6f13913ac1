/* Checks the arguments of the gex_Coll_* calls, and makes requests of them. */
#include "coll/collective.h"
#include "coll/operators.h"

gex_Event_t gex_Coll_BarrierNB(gex_TM_t tm, gex_Flags_t flags)
{
	static const struct gexi_collective_call barrier = { .kind = GEXI_REDUCE_TO_ALL };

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
	const struct gexi_collective_call request = {
		.kind = GEXI_BROADCAST,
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
	return gexi_collective_start(tm, &request);
}

static _Noreturn void refuse_operator(const char *call, gex_DT_t type, gex_OP_t op)
{
	char type_name[gasnett_format_dt(NULL, type)], op_name[gasnett_format_op(NULL, op)];

	gasnett_format_dt(type_name, type);
	gasnett_format_op(op_name, op);
	gexi_fatal(call, "%s is not a reduction of %s", op_name, type_name);
}

/* `request` comes with the client's function, which a built-in operator replaces. */
static gex_Event_t reduce(const char *call, gex_TM_t tm, struct gexi_collective_call *request,
			  gex_DT_t type, gex_OP_t op)
{
	size_t bytes;

	gexi_check_team(call, tm);
	gexi_checked_jobrank(call, tm, request->root);
	if (op != GEX_OP_USER && op != GEX_OP_USER_NC) {
		request->combine = gexi_builtin_operator(type, op);
		if (!request->combine)
			refuse_operator(call, type, op);
	} else if (!request->combine) {
		gexi_fatal(call, "the operator function is NULL");
	}
	if (!request->element_size ||
	    (type != GEX_DT_USER && request->element_size != gexi_builtin_size(type)))
		gexi_fatal(call, "%zu is not the size of the data type", request->element_size);
	if (__builtin_mul_overflow(request->count, request->element_size, &bytes) ||
	    bytes > PTRDIFF_MAX / 2)
		gexi_fatal(call, "%zu elements of %zu bytes do not fit in memory", request->count,
			   request->element_size);
	gexi_check_buffer(call, "source", request->source, bytes);
	if (request->kind == GEXI_REDUCE_TO_ALL || request->root == tm->rank)
		gexi_check_buffer(call, "destination", request->target, bytes);
	return gexi_collective_start(tm, request);
}

/* The two reductions name their arguments alike. */
#define REDUCTION(kind, root)                                                                      \
	(&(struct gexi_collective_call){ kind, root, target, source, count, element_size,          \
					 function, client_data, op == GEX_OP_USER_NC, NULL, 0 })

gex_Event_t gex_Coll_ReduceToOneNB(gex_TM_t tm, gex_Rank_t root, void *target, const void *source,
				   gex_DT_t type, size_t element_size, size_t count, gex_OP_t op,
				   gex_Coll_ReduceFn_t function, void *client_data,
				   gex_Flags_t flags GEXI_UNUSED)
{
	return reduce(__func__, tm, REDUCTION(GEXI_REDUCE_TO_ONE, root), type, op);
}

gex_Event_t gex_Coll_ReduceToAllNB(gex_TM_t tm, void *target, const void *source, gex_DT_t type,
				   size_t element_size, size_t count, gex_OP_t op,
				   gex_Coll_ReduceFn_t function, void *client_data,
				   gex_Flags_t flags GEXI_UNUSED)
{
	return reduce(__func__, tm, REDUCTION(GEXI_REDUCE_TO_ALL, 0), type, op);
}

void gexi_allgather(gex_TM_t tm, const void *mine, void *all, size_t size)
{
	const struct gexi_collective_call request = {
		.kind = GEXI_GATHER_TO_ALL,
		.target = all,
		.source = mine,
		.count = size,
		.element_size = 1,
	};

	if (!gexi_collective_finish(gexi_collective_start(tm, &request)))
		gexi_fatal("collective", "a member of the team has died: see gexw_TM_Shrink");
}
