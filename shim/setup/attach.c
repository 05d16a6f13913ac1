/* The collective calls that give ranks their segments and tell each about the others'. */
#include "coll/coll.h"
#include "launch/fence.h"
#include "segment/segment.h"
#include "setup/setup.h"

#include <gasnet.h>
#include <inttypes.h>

void (*gasnet_client_attach_hook)(void *address, uintptr_t size);

static void connect_members(gex_TM_t tm)
{
	char own_name[GEXI_NAME_LIMIT], (*names)[GEXI_NAME_LIMIT];

	names = gexi_allocate(tm->size, sizeof(*names));
	gexi_connect(own_name);
	gexi_allgather(tm, own_name, names, sizeof(own_name));
	gexi_lock();
	for (gex_Rank_t rank = 0; rank < tm->size; rank++)
		gexi_fabric_add_peer(gexi_jobrank(tm, rank), names[rank]);
	gexi_unlock();
	free(names);
}

/* Returns whether any segment is the client's own memory. A size of 0 stands for none. */
static bool gather_records(gex_TM_t tm, const gex_Segment_t *mine, gex_EP_Index_t count,
			   struct gexi_segment_record *all)
{
	struct gexi_segment_record records[GASNET_MAXEPS] = { 0 };

	for (gex_EP_Index_t index = 0; index < count; index++)
		if (mine[index])
			records[index] = gexi_segment_describe(mine[index]);
	gexi_allgather(tm, records, all, count * sizeof(*all));
	for (size_t i = 0; i < (size_t)tm->size * count; i++)
		if (all[i].size && all[i].share.file < 0)
			return true;
	return false;
}

/* `mine` has a segment, or none, for each of the first `count` endpoint indices. */
static void publish(gex_TM_t tm, const gex_Segment_t *mine, gex_EP_Index_t count)
{
	struct gexi_segment_record *all = gexi_allocate(tm->size, count * sizeof(*all));
	bool has_provider = gexi_all_are_connected, is_attached = count == 1;

	/* Even neighbours reach such memory only through the provider. */
	if (gather_records(tm, mine, count, all) && !has_provider && tm->size > 1) {
		has_provider = true;
		connect_members(tm);
		gather_records(tm, mine, count, all);
	}
	for (size_t i = 0; i < (size_t)tm->size * count; i++) {
		struct gexi_bound_segment *table = gexi_published_segments(i % count);
		gex_Rank_t jobrank = gexi_jobrank(tm, i / count);

		if (!all[i].size)
			continue;
		gexi_segment_learn(table, jobrank, &all[i], gexi_is_neighbour(jobrank));
		if (!table[jobrank].local && !gexi_is_dead(jobrank) && gexi_is_neighbour(jobrank) &&
		    (is_attached || !has_provider))
			gexi_fatal(is_attached ? "gex_Segment_Attach"
					       : "gex_EP_PublishBoundSegment",
				   "cannot map the %" PRIu64 " bytes of rank %u: %m", all[i].size,
				   jobrank);
	}
	free(all);
}

int gex_EP_PublishBoundSegment(gex_TM_t tm, gex_EP_t *eps, size_t count, gex_Flags_t flags)
{
	gex_Segment_t segments[GASNET_MAXEPS] = { 0 };

	gexi_check_team(__func__, tm);
	if (flags)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__, "the flags are %#x, not 0", flags);
	for (size_t i = 0; i < count; i++)
		segments[eps[i]->index] = eps[i]->segment;
	publish(tm, segments, GASNET_MAXEPS);
	/* A Long request may be answered with a Long reply, so every rank must know them all. */
	gex_Event_Wait(gex_Coll_BarrierNB(tm, 0));
	return GASNET_OK;
}

static int create_attached(gex_Segment_t *segment_p, uintptr_t size)
{
	uintptr_t limit = gasnet_getMaxLocalSegmentSize();

	if (!size || size % GASNET_PAGESIZE || size > limit)
		return gexi_refuse(GASNET_ERR_BAD_ARG, "gex_Segment_Attach",
				   "cannot attach %" PRIuPTR
				   " bytes; a multiple of %d up to %" PRIuPTR
				   " would work (GASNET_MAX_SEGSIZE sets that limit)",
				   size, (int)GASNET_PAGESIZE, limit);
	return gexi_segment_create(segment_p, "gex_Segment_Attach", NULL, size);
}

/* All ranks fail if one does, so that none waits for the others, and all can try again. */
static int agree_on_error(int error)
{
	int *errors = gexi_allocate(gasneti_nodes, sizeof(*errors));

	gexi_allgather(gexi_job.team, &error, errors, sizeof(error));
	for (gex_Rank_t rank = 0; rank < gasneti_nodes && !error; rank++)
		error = errors[rank];
	free(errors);
	return error;
}

/* A rank that has no segment takes part with an empty share. */
static void merge_with_neighbours(gex_Segment_t segment)
{
	struct gexi_share *all = gexi_allocate(gasneti_nodes, sizeof(*all));
	struct gexi_share own = segment ? segment->share : (struct gexi_share){ .file = -1 };
	gex_Rank_t count = gexi_neighbourhood.size;

	gexi_allgather(gexi_job.team, &own, all, sizeof(own));
	for (gex_Rank_t i = 0; i < count; i++)
		all[i] = all[gexi_neighbourhood.members[i].gex_jobrank];
	if (segment && count > GEXI_SHARED_FILES)
		segment->address = gexi_share_merge(&segment->share, segment->address, all, count,
						    gexi_neighbourhood.index);
	free(all);
}

int gex_Segment_Attach(gex_Segment_t *segment_p, gex_TM_t tm, uintptr_t size)
{
	gex_Segment_t segment = GEX_SEGMENT_INVALID;
	int error;

	if (tm && gexi_client.variant->binds_everything) {
		gexi_launcher_barrier(gexi_client.launcher);
		*segment_p = GEX_SEGMENT_INVALID;
		return GASNET_OK;
	}
	if (!tm || tm != gexi_job.team || tm->endpoint->segment)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__,
				   "needs the team of gex_Client_Init, with no segment yet");
	error = create_attached(&segment, size);
	if (gasneti_nodes > GEXI_SHARED_FILES)
		merge_with_neighbours(segment);
	error = agree_on_error(segment ? gexi_segment_register(segment, __func__) : error);
	if (error) {
		gex_Segment_Destroy(segment, 0);
		return error;
	}
	if (gasnet_client_attach_hook)
		gasnet_client_attach_hook(gex_Segment_QueryAddr(segment), size);
	gex_EP_BindSegment(tm->endpoint, segment, 0);
	publish(tm, &segment, 1);
	/* This barrier runs no handler, since the client may be about to register them. */
	gexi_launcher_barrier(gexi_client.launcher);
	*segment_p = segment;
	return GASNET_OK;
}

int gasnet_attach(gasnet_handlerentry_t *table, int count, uintptr_t size, uintptr_t heap_offset)
{
	gex_AM_Entry_t *entries;
	gex_Segment_t segment;
	int error;

	(void)heap_offset;
	if (!gexi_job.team || count < 0)
		return gexi_refuse(count < 0 ? GASNET_ERR_BAD_ARG : GASNET_ERR_NOT_INIT, __func__,
				   "needs gasnet_init first, and a count that is not negative");
	entries = gexi_allocate(count, sizeof(*entries));
	for (int i = 0; i < count; i++)
		entries[i] = (gex_AM_Entry_t){ .gex_index = table[i].index,
					       .gex_fnptr = table[i].fnptr };
	error = gex_EP_RegisterHandlers(gexi_endpoints[0], entries, count);
	for (int i = 0; i < count; i++)
		if (!table[i].index)
			table[i].index = entries[i].gex_index;
	free(entries);
	return error ? error
		     : gex_Segment_Attach(&segment, gexi_job.team, size ? size : GASNET_PAGESIZE);
}
