/* What every part of the shim stands on: the job, errors, the lock, and which ranks are alive. */
#ifndef SHIM_BASE_H
#define SHIM_BASE_H

#include "base/tuning.h"

#include <gasnetex.h>
#include <weft/compiler.h>

/* The job. Constant once gex_Client_Init has filled it in, except where noted. */

struct gexi_job {
	gex_TM_t team;                   /* of all ranks */
	gex_TM_t auxiliary;              /* a pair that names the auxiliary segments, by job rank */
	const gasnet_nodeinfo_t *places; /* by job rank: .host and .supernode, numbered from 0 */
	const gex_Rank_t *indices;       /* by job rank: a neighbour's in the neighbourhood */
	bool threaded;                   /* PAR or PARSYNC */
	bool crowded;                    /* this host has more ranks than processors */
	bool all_mapped;                 /* the job is one neighbourhood */
	atomic_uint deaths;              /* grows in survivor mode */
	atomic_bool wants_polls; /* tasks, operations or the inbox do; read without the lock */
};

extern struct gexi_job gexi_job;

static inline void gexi_ask_for_polls(void)
{
	weft_store_relaxed(&gexi_job.wants_polls, true);
}

static inline bool gexi_is_neighbour(gex_Rank_t jobrank)
{
	return gexi_job.places[jobrank].supernode == gexi_job.places[gasneti_mynode].supernode;
}

static inline bool gexi_is_one_neighbourhood(gex_TM_t tm)
{
	for (gex_Rank_t rank = 0; rank < tm->size; rank++)
		if (!gexi_is_neighbour(gexi_jobrank(tm, rank)))
			return false;
	return true;
}

/*
 * Every rank has an auxiliary segment for the library's own use, which starts as zeros and is
 * committed as it is touched. These are its areas, whose sizes setup/init.c gathers.
 */
enum gexi_area {
	GEXI_AREA_NOTIFICATIONS,
	GEXI_AREA_WAITERS,
	GEXI_AREA_BARRIER,
	GEXI_AREA_NOTICES,
	GEXI_AREA_BOUNCE,
	GEXI_AREA_CHANNELS,
	GEXI_AREA_TEAMS,
	GEXI_AREAS
};

extern size_t gexi_area_offsets[GEXI_AREAS];

/* Where an area of a neighbour, or of this rank, is mapped. */
static inline char *gexi_area(gex_Rank_t neighbour, enum gexi_area area)
{
	return gexi_job.auxiliary->segments[neighbour].local + gexi_area_offsets[area];
}

/* Errors */

/* Prints "GASNet rank N: call: message" and ends the job. */
_Noreturn void gexi_fatal(const char *call, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Prints likewise, unless verbose errors are off, and returns `error`. */
int gexi_refuse(int error, const char *call, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Zeroed memory, or the end of the job. */
void *gexi_allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));

/* The same without the zeros. The second starts on a cache line. */
void *gexi_allocate_uncleared(size_t size) __attribute__((returns_nonnull, malloc));
void *gexi_allocate_aligned(size_t size) __attribute__((returns_nonnull, malloc));

/* Ends the process when an exit handler tries to communicate after its rank has left the job. */
_Noreturn void gexi_finish_exit(void);

_Noreturn void gexi_refuse_rank(const char *call, gex_TM_t tm, gex_Rank_t rank);

static inline gex_Rank_t gexi_checked_jobrank(const char *call, gex_TM_t tm, gex_Rank_t rank)
{
	if (weft_unlikely(!tm || rank >= tm->size))
		gexi_refuse_rank(call, tm, rank);
	return gexi_jobrank(tm, rank);
}

/* Bound segments */

/* The auxiliary segments take the index after the last that clients can have. */
#define GEXI_AUXILIARY_INDEX GASNET_MAXEPS
#define GEXI_ENDPOINT_INDICES (GASNET_MAXEPS + 1)
#define GEXI_QUERY_INDEX GEXI_ENDPOINT_INDICES /* of a table that no endpoint has */

_Static_assert(GEXI_ENDPOINT_INDICES <= 16, "a route has four bits for each index");

void gexi_bounds_init(void);

/* The table, by job rank, of the segments bound to endpoints with this index. */
struct gexi_bound_segment *gexi_bound_segments(gex_EP_Index_t index);

/* Ends the job unless the range lies in the segment of (tm, rank), which it returns. */
const struct gexi_bound_segment *gexi_checked_range(const char *call, gex_TM_t tm, gex_Rank_t rank,
						    const void *address, size_t size);

/*
 * The library lock. It nests, and is a counter unless the job is threaded. Its holder may start
 * any communication and even wait for a put or get, but no handler or task runs meanwhile.
 */

struct gexi_thread {
	unsigned int lock_depth;
	bool in_handler;
	bool is_replying; /* and waiting for room, so the handlers of replies may run */
	bool has_left;    /* the job, and is running the last exit handlers */
	int exit_status;  /* that it left with */
};

extern _Thread_local struct gexi_thread gexi_thread;

bool gexi_mutex_try(void);
void gexi_mutex_acquire(void);
void gexi_mutex_release(void);

/* For a thread that found the lock taken: lets its holder run, if that needs this core. */
void gexi_mutex_make_way(void);

static inline void gexi_lock(void)
{
	if (gexi_thread.lock_depth++ == 0 && gexi_job.threaded)
		gexi_mutex_acquire();
}

static inline void gexi_unlock(void)
{
	if (gexi_thread.lock_depth == 1 && gexi_job.threaded)
		gexi_mutex_release();
	gexi_thread.lock_depth--;
}

/* Health. Allowing deaths needs the lock; any thread may mark one. */

/* From now on a rank may die without ending the job. */
void gexi_allow_deaths(void);
bool gexi_deaths_are_allowed(void);
void gexi_mark_dead(gex_Rank_t jobrank);
bool gexi_is_dead(gex_Rank_t jobrank);

static inline bool gexi_is_lost(gex_Rank_t jobrank)
{
	return weft_unlikely(weft_load_relaxed(&gexi_job.deaths)) && gexi_is_dead(jobrank);
}

#endif
