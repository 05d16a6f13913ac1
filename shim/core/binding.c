/* Binds segments to endpoints, tells the other ranks, and maps the neighbours' segments. */
#include "core/internal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void (*gasnet_client_attach_hook)(void *address, uintptr_t size);

static void *map_through_weft(gex_Rank_t jobrank, const struct gexi_segment_record *record)
{
	struct gexi_wait wait = { 0 };
	void *local;
	size_t size;
	int error;

	gexi_lock();
	while ((error = gexi_fabric.weft->region_pointer(gexi_fabric.endpoint,
							 gexi_fabric.addresses[jobrank],
							 record->key, &local, &size)) == -FI_EAGAIN)
		gexi_wait_step(&wait);
	gexi_unlock();
	if (error && error != -FI_EOPNOTSUPP)
		gexi_peer_failed(jobrank, error, "mapping its segment");
	return error ? NULL : local;
}

/* The inode tells the owner's file from that of a process with its number in another namespace. */
static void *map_through_proc(const struct gexi_segment_record *record)
{
	void *local = MAP_FAILED;
	struct stat status;
	char path[64];
	int file;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", record->process, record->file);
	if (stat(path, &status) || status.st_ino != record->inode)
		return NULL;
	file = open(path, O_RDWR | O_CLOEXEC);
	if (file < 0)
		return NULL;
	local = mmap(NULL, record->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	close(file);
	return local == MAP_FAILED ? NULL : local;
}

static void *map(gex_Rank_t jobrank, const struct gexi_segment_record *record)
{
	void *local = gexi_fabric.weft ? map_through_weft(jobrank, record) : NULL;

	/* The smp conduit promises shared memory whatever the provider. */
	if (!local && gexi_client.variant->maps_all && record->file >= 0)
		local = map_through_proc(record);
	return local;
}

void gexi_segment_learn(gex_EP_Index_t index, gex_Rank_t jobrank,
			const struct gexi_segment_record *record, bool try_mapping)
{
	struct gexi_bound_segment *segment = &gexi_bound_segments(index)[jobrank];
	char *local = NULL;

	if (segment->local && segment->key == record->key && segment->base == record->base)
		return;
	if (jobrank == gasneti_mynode)
		local = (char *)(uintptr_t)record->base;
	else if (try_mapping)
		local = map(jobrank, record);
	*segment = (struct gexi_bound_segment){
		.base = record->base,
		.mapped_size = local ? record->size : 0,
		.word_limit = local && record->size >= 8 ? record->size - 7 : 0,
		.local = local,
		.shift = local ? (uintptr_t)local - record->base : 0,
		.size = record->size,
		.key = record->key,
		.rma_base = record->rma_base,
	};
}

int gex_EP_BindSegment(gex_EP_t ep, gex_Segment_t segment, gex_Flags_t flags)
{
	struct gexi_segment_record record;

	if (!ep || !segment || flags)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__,
				   "needs an endpoint, a segment and no flags");
	if (ep->segment)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__,
				   "endpoint %u already has a segment", ep->index);
	ep->segment = segment;
	record = gexi_segment_describe(segment);
	gexi_segment_learn(ep->index, gasneti_mynode, &record, true);
	return GASNET_OK;
}

/* `mine` has a record for each of the first `count` endpoint indices; a size of 0 means none. */
static void publish(gex_TM_t tm, const struct gexi_segment_record *mine, gex_EP_Index_t count)
{
	struct gexi_segment_record *all = gexi_allocate(tm->size, count * sizeof(*all));

	gexi_allgather(tm, mine, all, count * sizeof(*all));
	for (size_t i = 0; i < (size_t)tm->size * count; i++) {
		gex_Rank_t jobrank = gexi_jobrank(tm, i / count);

		if (all[i].size)
			gexi_segment_learn(i % count, jobrank, &all[i], gexi_is_neighbour(jobrank));
	}
	free(all);
}

int gex_EP_PublishBoundSegment(gex_TM_t tm, gex_EP_t *eps, size_t count, gex_Flags_t flags)
{
	struct gexi_segment_record records[GASNET_MAXEPS] = { 0 };

	if (flags)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__, "the flags are %#x, not 0", flags);
	for (size_t i = 0; i < count; i++)
		if (eps[i]->segment)
			records[eps[i]->index] = gexi_segment_describe(eps[i]->segment);
	publish(tm, records, GASNET_MAXEPS);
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

int gex_Segment_Attach(gex_Segment_t *segment_p, gex_TM_t tm, uintptr_t size)
{
	gex_Segment_t segment = GEX_SEGMENT_INVALID;
	struct gexi_segment_record record;
	int error;

	if (!tm || tm != gexi_job.team || tm->endpoint->segment)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__,
				   "needs the team of gex_Client_Init, with no segment yet");
	error = agree_on_error(create_attached(&segment, size));
	if (error) {
		gex_Segment_Destroy(segment, 0);
		return error;
	}
	if (gasnet_client_attach_hook)
		gasnet_client_attach_hook(gex_Segment_QueryAddr(segment), size);
	gex_EP_BindSegment(tm->endpoint, segment, 0);
	record = gexi_segment_describe(segment);
	publish(tm, &record, 1);
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		if (gexi_is_neighbour(rank) && !tm->segments[rank].local && !gexi_is_dead(rank))
			gexi_fatal(__func__, "cannot map the %" PRIuPTR " bytes of rank %u",
				   tm->segments[rank].size, rank);
	/* This barrier runs no handler, since the client may be about to register them. */
	gexi_client.launcher->barrier();
	*segment_p = segment;
	return GASNET_OK;
}

int gex_Segment_QueryBound(gex_TM_t tm, gex_Rank_t rank, void **owner_p, void **local_p,
			   uintptr_t *size_p)
{
	gex_Rank_t jobrank = gexi_checked_jobrank("gex_EP_QueryBoundSegment", tm, rank);
	const struct gexi_bound_segment *segment = &tm->segments[jobrank];

	if (!segment->size)
		return GASNET_ERR_BAD_ARG;
	if (owner_p)
		*owner_p = (void *)segment->base;
	if (local_p)
		*local_p = segment->local;
	if (size_p)
		*size_p = segment->size;
	return GASNET_OK;
}

gex_Event_t gex_EP_QueryBoundSegmentNB(gex_TM_t tm, gex_Rank_t rank, void **owner_p, void **local_p,
				       uintptr_t *size_p, gex_Flags_t flags)
{
	(void)flags;
	if (gex_Segment_QueryBound(tm, rank, owner_p, local_p, size_p) && size_p)
		*size_p = 0;
	return GEX_EVENT_INVALID;
}

int gasnet_getSegmentInfo(gasnet_seginfo_t *table, int count)
{
	if (!gexi_job.team)
		return gexi_refuse(GASNET_ERR_NOT_INIT, __func__, "called before start-up");
	for (gex_Rank_t rank = 0; (int)rank < count && rank < gasneti_nodes; rank++) {
		table[rank].addr = (void *)gexi_job.team->segments[rank].base;
		table[rank].size = gexi_job.team->segments[rank].size;
	}
	return GASNET_OK;
}

const struct gexi_bound_segment *gexi_checked_range(const char *call, gex_TM_t tm, gex_Rank_t rank,
						    const void *address, size_t size)
{
	gex_Rank_t jobrank = gexi_checked_jobrank(call, tm, rank);
	const struct gexi_bound_segment *segment = &tm->segments[jobrank];
	uintptr_t offset = (uintptr_t)address - segment->base;

	if (gexi_likely(offset < segment->size && size <= segment->size - offset) || !size)
		return segment;
	if (!segment->size)
		gexi_fatal(call, "rank %u has published no segment, so %p is outside it", jobrank,
			   address);
	gexi_fatal(call, "%zu bytes at %p are outside the segment of rank %u, %p to %p", size,
		   address, jobrank, (void *)segment->base,
		   (void *)(segment->base + segment->size));
}
