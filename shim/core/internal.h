/* What the files of the core share among themselves. */
#ifndef SHIM_INTERNAL_H
#define SHIM_INTERNAL_H

#include "core/core.h"
#include "core/share.h"
#include "fabric/fabric.h"
#include "launch/launcher.h"

#define GEXI_HANDLERS 256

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
	struct gexi_share share; /* with no file if the memory is the client's */
	const void *client_data;
	struct gexi_region region;
};

/* Start-up, in order */

void gexi_catch_signals(void);
void gexi_endpoints_init(void);
void gexi_answers_init(void);
void gexi_flow_init(void);
void gexi_atomics_init(void);
void gexi_legacy_init(void);

/*
 * Learns the other ranks' addresses, hosts and neighbourhoods, and maps the auxiliary segments, of
 * which the core leaves the first `reserved` bytes alone.
 */
void gexi_meet_ranks(size_t reserved);

/* For GASNET_SEGMENT_EVERYTHING, once the ranks have met. */
void gexi_bind_everything(void);

/* Segments */

/* What a rank tells the others about a segment. */
struct gexi_segment_record {
	uint64_t base, size, key, rma_base;
	uint64_t is_registered;
	struct gexi_share share;
};

int gexi_segment_create(gex_Segment_t *segment_p, const char *call, void *address, size_t size);

/* Registers a segment with the provider, if that is open and has not seen it. */
int gexi_segment_enrol(gex_Segment_t segment, const char *call);
struct gexi_segment_record gexi_segment_describe(gex_Segment_t segment);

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

/*
 * Finishes from later polls what a promised message could not do now: its put, if `put.size` is not
 * 0, and then the message itself. Needs the lock.
 */
void gexi_defer(struct gexi_transfer put, const void *message, size_t size);

/* Progress */

/* Runs handlers and tasks if this thread may, else only moves data. True if anything happened. */
bool gexi_poll(void);

/* Makes the next poll look for dead ranks. */
void gexi_watch_soon(void);

/* Waits keep a table in the auxiliary segment. `auxiliary_offset` is a multiple of 64. */
#define GEXI_WAIT_SPACE 4096
void gexi_waits_init(size_t auxiliary_offset);

/* A step of waiting for the holder of the lock. */
void gexi_wait_step_unlocking(struct gexi_wait *wait);

/* The event that an operation counts on, and what its call returns once it has or has not begun. */
gex_Event_t gexi_sync_begin(enum gexi_sync sync, gex_EC_t category);
gex_Event_t gexi_sync_end(enum gexi_sync sync, gex_Event_t event, bool started);

/* Runs the handlers of waiting messages, if any. Needs the lock, and releases it meanwhile. */
bool gexi_deliver(void);

/* Empties the lanes into the inbox, for a thread that may not run the handlers of requests. */
bool gexi_drain_lanes(bool runs_replies);

/* Runs a request of this rank to itself, and its reply. Needs the lock, likewise. */
void gexi_deliver_own(char *message, size_t size);

/* Failures. These need the lock. */

/* In survivor mode, looks for dead ranks. If it may, it also tells those who wait for them. */
void gexi_watch_ranks(bool may_report);

#endif
