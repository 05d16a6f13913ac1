/*
 * `coll weft`: maps blocking collectives onto the planner's, and passes the others to the module
 * below. All ranks must choose alike, so only what MPI has them agree on may decide.
 */
#include "hosts.h"
#include "layout.h"
#include "selection.h"

/* Above those of Open MPI's general components. */
#define PRIORITY 90
/* The planner sends each piece straight to its rank, which suits no larger communicator. */
#define MOST_DIRECT_RANKS 16

struct reduction {
	MPI_Op operation;
	ompi_datatype_t *type;
};

typedef struct {
	mca_coll_base_module_t base;
	struct weft_hosts hosts;
	struct reduction reduction; /* of the running call */
	struct {
		mca_coll_base_module_reduce_fn_t reduce;
		mca_coll_base_module_allreduce_fn_t allreduce;
		mca_coll_base_module_alltoall_fn_t alltoall;
		mca_coll_base_module_t *reduce_module, *allreduce_module, *alltoall_module;
	} below;
} weft_coll_module;

static weft_coll_module *own_of(mca_coll_base_module_t *module)
{
	return weft_container_of(module, weft_coll_module, base);
}

/* Ranks may lay the same data out differently, so a sparse buffer is staged, not passed on. */
static char *open_bytes(struct weft_layout layout, bool is_read)
{
	char *bytes;

	if (weft_layout_is_dense(layout))
		return weft_layout_start(layout);
	bytes = weft_staging_take(weft_layout_size(layout));
	if (bytes && is_read)
		weft_layout_pack(&layout, bytes);
	return bytes;
}

static void close_bytes(struct weft_layout layout, char *bytes, bool is_written)
{
	if (!bytes || weft_layout_is_dense(layout))
		return;
	if (is_written)
		weft_layout_unpack(&layout, bytes, weft_layout_size(layout));
	weft_staging_return(bytes);
}

static int barrier(weft_unused ompi_communicator_t *communicator, mca_coll_base_module_t *module)
{
	static const struct weft_collective call = { .kind = WEFT_REDUCE_TO_ALL };

	return weft_hosts_run(&own_of(module)->hosts, &call);
}

static int broadcast(void *buffer, int count, ompi_datatype_t *type, int root,
		     ompi_communicator_t *communicator, mca_coll_base_module_t *module)
{
	struct weft_layout layout = weft_layout_of(buffer, count, type);
	bool is_root = ompi_comm_rank(communicator) == root;
	char *bytes;
	int error;

	if (!weft_layout_size(layout))
		return OMPI_SUCCESS;
	bytes = open_bytes(layout, is_root);
	if (!bytes)
		return OMPI_ERR_OUT_OF_RESOURCE;
	error = weft_hosts_run(&own_of(module)->hosts,
			       &(struct weft_collective){ .kind = WEFT_BROADCAST,
							  .root = root,
							  .target = bytes,
							  .source = bytes,
							  .count = weft_layout_size(layout),
							  .element_size = 1 });
	close_bytes(layout, bytes, !is_root && !error);
	return error;
}

static void combine(const void *left, void *right, size_t count, const void *context)
{
	const weft_coll_module *own = context;
	const mca_coll_base_comm_coll_t *table = own->hosts.all.communicator->c_coll;

	table->coll_reduce_local(left, right, (int)count, own->reduction.type,
				 own->reduction.operation, table->coll_reduce_local_module);
}

/* An operation takes its elements as they are laid out, so they cannot be staged. */
static bool is_plain_array(const ompi_datatype_t *type)
{
	return (type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS) && !type->super.true_lb &&
	       type->super.size;
}

weft_inline int run_reduction(weft_coll_module *own, enum weft_collective_kind kind, int root,
			      const void *source, void *target, int count,
			      struct reduction reduction)
{
	int commutes = true;

	if (reduction.operation != MPI_SUM)
		PMPI_Op_commutative(reduction.operation, &commutes);
	own->reduction = reduction;
	return weft_hosts_run(
		&own->hosts,
		&(struct weft_collective){ .kind = kind,
					   .root = root,
					   .target = target,
					   .source = source == MPI_IN_PLACE ? target : source,
					   .count = count,
					   .element_size = reduction.type->super.size,
					   .combine = combine,
					   .context = own,
					   .keeps_order = !commutes });
}

static int reduce(const void *source, void *target, int count, ompi_datatype_t *type,
		  MPI_Op operation, int root, ompi_communicator_t *communicator,
		  mca_coll_base_module_t *module)
{
	weft_coll_module *own = own_of(module);

	if (!is_plain_array(type))
		return own->below.reduce(source, target, count, type, operation, root, communicator,
					 own->below.reduce_module);
	return run_reduction(own, WEFT_REDUCE_TO_ONE, root, source,
			     ompi_comm_rank(communicator) == root ? target : NULL, count,
			     (struct reduction){ operation, type });
}

static int reduce_to_all(const void *source, void *target, int count, ompi_datatype_t *type,
			 MPI_Op operation, ompi_communicator_t *communicator,
			 mca_coll_base_module_t *module)
{
	weft_coll_module *own = own_of(module);

	if (!is_plain_array(type))
		return own->below.allreduce(source, target, count, type, operation, communicator,
					    own->below.allreduce_module);
	return run_reduction(own, WEFT_REDUCE_TO_ALL, 0, source, target, count,
			     (struct reduction){ operation, type });
}

/* One side of a call that moves pieces. With no pieces, this rank has no such buffer. */
struct side {
	struct weft_layout layout;
	size_t pieces;
};

static struct side side_of(const void *buffer, int count, ompi_datatype_t *type, size_t pieces)
{
	if (!pieces || buffer == MPI_IN_PLACE)
		return (struct side){ weft_layout_of(NULL, 0, MPI_BYTE), 0 };
	return (struct side){ weft_layout_of(buffer, count * pieces, type), pieces };
}

static int move_pieces(mca_coll_base_module_t *module, enum weft_collective_kind kind, int root,
		       struct side from, struct side to)
{
	struct weft_team *team = &own_of(module)->hosts.all;
	struct side known = from.pieces ? from : to;
	size_t piece = known.pieces ? weft_layout_size(known.layout) / known.pieces : 0;
	struct weft_collective call = {
		.kind = kind, .root = root, .count = piece, .element_size = 1
	};
	char *source, *target;
	int error;

	if (from.pieces && to.pieces && weft_layout_size(to.layout) != piece * to.pieces)
		return weft_layout_size(to.layout) < piece * to.pieces ? MPI_ERR_TRUNCATE
								       : MPI_ERR_COUNT;
	if (!piece)
		return OMPI_SUCCESS;
	source = from.pieces ? open_bytes(from.layout, true) : NULL;
	target = to.pieces ? open_bytes(to.layout, !from.pieces && to.pieces > 1) : NULL;
	if ((from.pieces && !source) || (to.pieces && !target)) {
		error = OMPI_ERR_OUT_OF_RESOURCE;
	} else {
		/* In place, a rank's one piece is its own among those of the other side. */
		call.source =
			to.pieces > 1 && !source ? target + team->member.rank * piece : source;
		call.target =
			from.pieces > 1 && !target ? source + team->member.rank * piece : target;
		error = kind == WEFT_GATHER_TO_ALL
				? weft_team_exchange(team, call.source, call.target, piece)
				: weft_team_run(team, &call, 0);
	}
	close_bytes(from.layout, source, false);
	close_bytes(to.layout, target, !error);
	return error;
}

static size_t pieces_at(int root, ompi_communicator_t *communicator)
{
	return ompi_comm_rank(communicator) == root ? ompi_comm_size(communicator) : 0;
}

static int gather(const void *source, int source_count, ompi_datatype_t *source_type, void *target,
		  int target_count, ompi_datatype_t *target_type, int root,
		  ompi_communicator_t *communicator, mca_coll_base_module_t *module)
{
	return move_pieces(
		module, WEFT_GATHER, root, side_of(source, source_count, source_type, 1),
		side_of(target, target_count, target_type, pieces_at(root, communicator)));
}

static int scatter(const void *source, int source_count, ompi_datatype_t *source_type, void *target,
		   int target_count, ompi_datatype_t *target_type, int root,
		   ompi_communicator_t *communicator, mca_coll_base_module_t *module)
{
	return move_pieces(
		module, WEFT_SCATTER, root,
		side_of(source, source_count, source_type, pieces_at(root, communicator)),
		side_of(target, target_count, target_type, 1));
}

static int gather_to_all(const void *source, int source_count, ompi_datatype_t *source_type,
			 void *target, int target_count, ompi_datatype_t *target_type,
			 ompi_communicator_t *communicator, mca_coll_base_module_t *module)
{
	return move_pieces(
		module, WEFT_GATHER_TO_ALL, 0, side_of(source, source_count, source_type, 1),
		side_of(target, target_count, target_type, ompi_comm_size(communicator)));
}

static int all_to_all(const void *source, int source_count, ompi_datatype_t *source_type,
		      void *target, int target_count, ompi_datatype_t *target_type,
		      ompi_communicator_t *communicator, mca_coll_base_module_t *module)
{
	weft_coll_module *own = own_of(module);
	size_t size = ompi_comm_size(communicator);

	if (source == MPI_IN_PLACE)
		return own->below.alltoall(source, source_count, source_type, target, target_count,
					   target_type, communicator, own->below.alltoall_module);
	return move_pieces(module, WEFT_ALL_TO_ALL, 0,
			   side_of(source, source_count, source_type, size),
			   side_of(target, target_count, target_type, size));
}

static void construct(weft_coll_module *own)
{
	memset(&own->hosts, 0, sizeof(own->hosts));
	memset(&own->below, 0, sizeof(own->below));
}

static void destruct(weft_coll_module *own)
{
	weft_hosts_free(&own->hosts);
	if (!own->below.reduce_module)
		return;
	OBJ_RELEASE(own->below.reduce_module);
	OBJ_RELEASE(own->below.allreduce_module);
	OBJ_RELEASE(own->below.alltoall_module);
}

static OBJ_CLASS_INSTANCE(weft_coll_module, mca_coll_base_module_t, construct, destruct);

/* Open MPI enables modules from the lowest priority up, so the table holds the best of the rest. */
static int enable(mca_coll_base_module_t *module, ompi_communicator_t *communicator)
{
	const mca_coll_base_comm_coll_t *table = communicator->c_coll;
	weft_coll_module *own = own_of(module);

	if (!table->coll_reduce || !table->coll_allreduce || !table->coll_alltoall)
		return OMPI_ERR_NOT_FOUND;
	own->below.reduce = table->coll_reduce;
	own->below.reduce_module = table->coll_reduce_module;
	own->below.allreduce = table->coll_allreduce;
	own->below.allreduce_module = table->coll_allreduce_module;
	own->below.alltoall = table->coll_alltoall;
	own->below.alltoall_module = table->coll_alltoall_module;
	OBJ_RETAIN(own->below.reduce_module);
	OBJ_RETAIN(own->below.allreduce_module);
	OBJ_RETAIN(own->below.alltoall_module);
	weft_hosts_init(&own->hosts, communicator);
	return OMPI_SUCCESS;
}

static int chosen_priority;

static mca_coll_base_module_t *offer(ompi_communicator_t *communicator, int *priority)
{
	weft_coll_module *own;

	if (OMPI_COMM_IS_INTER(communicator) || ompi_comm_size(communicator) < 2)
		return NULL;
	own = OBJ_NEW(weft_coll_module);
	if (!own)
		return NULL;
	*priority = chosen_priority;
	own->base.coll_module_enable = enable;
	own->base.coll_barrier = barrier;
	own->base.coll_bcast = broadcast;
	own->base.coll_reduce = reduce;
	own->base.coll_allreduce = reduce_to_all;
	if (ompi_comm_size(communicator) <= MOST_DIRECT_RANKS) {
		own->base.coll_gather = gather;
		own->base.coll_scatter = scatter;
		own->base.coll_allgather = gather_to_all;
		own->base.coll_alltoall = all_to_all;
	}
	return &own->base;
}

static int initialise(weft_unused bool has_progress_threads, weft_unused bool has_threads)
{
	return chosen_priority > 0 ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

static int finalise(void)
{
	weft_staging_free_spares();
	return OMPI_SUCCESS;
}

__attribute__((visibility("default"))) extern mca_coll_base_component_t mca_coll_weft_component;

static int register_settings(void)
{
	if (!weft_is_own_release("coll"))
		return OMPI_ERR_NOT_AVAILABLE;
	chosen_priority = weft_is_asked_for("coll") ? PRIORITY : 0;
	mca_base_component_var_register(&mca_coll_weft_component.collm_version, "priority",
					"Priority of the weft coll component; 0 leaves it unused",
					MCA_BASE_VAR_TYPE_INT, NULL, 0, 0, OPAL_INFO_LVL_2,
					MCA_BASE_VAR_SCOPE_ALL_EQ, &chosen_priority);
	return OMPI_SUCCESS;
}

mca_coll_base_component_t mca_coll_weft_component = {
	.collm_version = { MCA_COLL_BASE_VERSION_2_0_0, WEFT_COMPONENT_NAME,
			   .mca_close_component = finalise,
			   .mca_register_component_params = register_settings },
	.collm_init_query = initialise,
	.collm_comm_query = offer,
};
