/* What the files of the core share among themselves. */
#ifndef SHIM_INTERNAL_H
#define SHIM_INTERNAL_H

#include "core/core.h"
#include "fabric/fabric.h"
#include "launch/launcher.h"

/* The auxiliary segments take the index after the last that clients can have. */
#define GEXI_AUXILIARY_INDEX GASNET_MAXEPS
#define GEXI_ENDPOINT_INDICES (GASNET_MAXEPS + 1)
#define GEXI_HANDLERS 256

_Static_assert(GEXI_ENDPOINT_INDICES <= 16, "a route has four bits for each index");

struct gexi_client {
	char *name;
	gex_Flags_t flags;
	const void *client_data;
	const struct gexi_variant *variant;
	const struct gexi_launcher *launcher;
};

extern struct gexi_client gexi_client;

/* Endpoints share the provider's one endpoint, and differ in their handlers and segment. */
struct gexi_endpoint {
	gex_EP_Index_t index;
	gex_Flags_t flags;
	const void *client_data;
	gex_Segment_t segment;
	struct gexi_team pairs[GEXI_ENDPOINT_INDICES];
	gex_AM_Entry_t handlers[GEXI_HANDLERS];
};

extern gex_EP_t gexi_endpoints[GEXI_ENDPOINT_INDICES];

struct gexi_segment {
	char *address;
	size_t size;
	int file; /* -1 if the memory is the client's */
	const void *client_data;
	struct gexi_region region;
};

enum gexi_core_handler {
	GEXI_HANDLER_CREDIT = 1,
	GEXI_HANDLER_FENCE,
	GEXI_HANDLER_FENCE_DONE,
	GEXI_HANDLER_ATOMIC,
	GEXI_HANDLER_ATOMIC_DONE,
	GEXI_HANDLER_MEMSET,
	GEXI_HANDLER_MEMSET_DONE,
};

/* Memory that starts on a cache line and is not cleared, or the end of the job. */
void *gexi_allocate_aligned(size_t size) __attribute__((returns_nonnull, malloc));

/* Ends the process when an exit handler tries to communicate after its rank has left the job. */
_Noreturn void gexi_finish_exit(void);

/* Start-up, in order */

void gexi_catch_signals(void);
void gexi_catch_exit(void);
void gexi_endpoints_init(void);
void gexi_credits_init(void);
void gexi_atomics_init(void);
void gexi_legacy_init(void);

/* Learns the other ranks' addresses, hosts and neighbourhoods, and maps the auxiliary segments. */
void gexi_meet_ranks(void);

/* Segments */

/* What a rank tells the others about a segment. */
struct gexi_segment_record {
	uint64_t base, size, key, rma_base;
	uint64_t inode;
	int32_t process, file;
};

int gexi_segment_create(gex_Segment_t *segment_p, const char *call, void *address, size_t size);
struct gexi_segment_record gexi_segment_describe(gex_Segment_t segment);

/* The table, by job rank, of the segments bound to endpoints with this index. */
struct gexi_bound_segment *gexi_bound_segments(gex_EP_Index_t index);

/* Enters a rank's segment in the table. */
void gexi_segment_learn(gex_EP_Index_t index, gex_Rank_t jobrank,
			const struct gexi_segment_record *record, bool try_mapping);

/* The largest segment that each of a host's ranks may attach. */
uintptr_t gexi_segment_limit(gex_Rank_t ranks_on_host);

/* Starts a put or a get through the provider. Returns false if GEX_FLAG_IMMEDIATE stopped it. */
struct gexi_transfer {
	gex_Rank_t jobrank;
	const struct gexi_bound_segment *segment;
	const void *remote;
	void *local;
	size_t size;
	bool is_put;
	bool copy; /* the source is free on return */
	gex_Flags_t flags;
	gex_Event_t event, local_event;
};

bool gexi_transfer_start(const struct gexi_transfer *transfer);

/* Progress */

bool gexi_mutex_try(void);

/* Runs handlers and tasks if this thread may, else only moves data. True if anything happened. */
bool gexi_poll(void);

/* A step of waiting for the holder of the lock. */
void gexi_wait_step_unlocking(struct gexi_wait *wait);

/* Waits for `event`, and leaves it in place. */
void gexi_event_await(gex_Event_t event);

/* The event that an operation counts on, and what its call returns once it has or has not begun. */
gex_Event_t gexi_sync_begin(enum gexi_sync sync, gex_EC_t category);
gex_Event_t gexi_sync_end(enum gexi_sync sync, gex_Event_t event, bool started);

/* Runs the handlers of waiting messages, if any. Needs the lock, and releases it meanwhile. */
bool gexi_deliver(void);

/* Failures. These need the lock. */

/* Ends the job, unless it is to survive. `jobrank` is GEX_RANK_INVALID if it is not known. */
void gexi_peer_failed(gex_Rank_t jobrank, int error, const char *detail);

/* In survivor mode, looks for dead ranks. If it may, it also tells those who wait for them. */
void gexi_watch_ranks(bool may_report);

static inline bool gexi_is_lost(gex_Rank_t jobrank)
{
	return gexi_unlikely(atomic_load_explicit(&gexi_job.deaths, memory_order_relaxed)) &&
	       gexi_is_dead(jobrank);
}

/* An operation that an internal request carries out, and that fails if its target dies first. */
struct gexi_request {
	gex_Rank_t jobrank;
	gex_Event_t event;
	void *result;
	LIST_ENTRY(gexi_request) pending;
};

/* Takes the lock. Returns NULL, with `event` failed, if the rank is dead already. */
struct gexi_request *gexi_request_start(gex_Rank_t jobrank, gex_Event_t event, void *result);

/* For the handler of the reply. */
void gexi_request_finish(gex_Token_t token, struct gexi_request *request, const void *result,
			 size_t size);

#endif
