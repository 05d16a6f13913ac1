/* What the shim's core offers to collectives, non-contiguous transfers and the extension. */
#ifndef SHIM_CORE_H
#define SHIM_CORE_H

#include <gasnetex.h>
#include <stdatomic.h>
#include <stdbool.h>

#define gexi_likely(condition) __builtin_expect(!!(condition), 1)
#define gexi_unlikely(condition) __builtin_expect(!!(condition), 0)

/* For plain x86-64, compilers turn the built-in into a prefetch for reading. */
static inline void gexi_prefetch_to_write(const void *address)
{
#ifdef __x86_64__
	__asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
	__builtin_prefetch(address, 1);
#endif
}

/* The job. Constant once gex_Client_Init has filled it in, except where noted. */

struct gexi_job {
	gex_TM_t team;                   /* of all ranks */
	gex_TM_t auxiliary;              /* a pair that names the auxiliary segments, by job rank */
	const gasnet_nodeinfo_t *places; /* by job rank: .host and .supernode, numbered from 0 */
	bool threaded;                   /* PAR or PARSYNC */
	bool crowded;                    /* this host has more ranks than processors */
	bool all_mapped;                 /* the job is one neighbourhood */
	atomic_uint deaths;              /* grows in survivor mode */
};

extern struct gexi_job gexi_job;

static inline bool gexi_is_neighbour(gex_Rank_t jobrank)
{
	return gexi_job.places[jobrank].supernode == gexi_job.places[gasneti_mynode].supernode;
}

/*
 * Every rank has an auxiliary segment, which starts as zeros and is committed as it is touched.
 * Its first gexi_collectives_auxiliary_size() bytes are not used by the core.
 */

/* Where a neighbour's is mapped here; NULL for other ranks. */
static inline char *gexi_auxiliary_pointer(gex_Rank_t jobrank)
{
	return gexi_job.auxiliary->segments[jobrank].local;
}

/* The address to give gex_RMA_* and Long messages along with gexi_job.auxiliary. */
static inline void *gexi_auxiliary_address(gex_Rank_t jobrank, size_t offset)
{
	return (void *)(gexi_job.auxiliary->segments[jobrank].base + offset);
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

_Noreturn void gexi_refuse_rank(const char *call, gex_TM_t tm, gex_Rank_t rank);

static inline gex_Rank_t gexi_checked_jobrank(const char *call, gex_TM_t tm, gex_Rank_t rank)
{
	if (gexi_unlikely(!tm || rank >= tm->size))
		gexi_refuse_rank(call, tm, rank);
	return gexi_jobrank(tm, rank);
}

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
	bool has_left; /* the job, and is running the last exit handlers */
};

extern _Thread_local struct gexi_thread gexi_thread;

void gexi_mutex_acquire(void);
void gexi_mutex_release(void);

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

/* Tasks: work that every poll advances, oldest first, under the lock. */

enum gexi_step {
	GEXI_STEP_IDLE,
	GEXI_STEP_MOVED,
	GEXI_STEP_DONE, /* the task is not touched again, so `step` may have freed it */
};

struct gexi_task {
	enum gexi_step (*step)(struct gexi_task *task);
	struct gexi_task *next;
};

/* Needs the lock. */
void gexi_task_start(struct gexi_task *task);

/*
 * Events count unfinished work. A root has one leaf for each GEX_EC_* category, and work added to
 * a leaf holds up the root too. Any thread may use these, with or without the lock.
 */

/* A root with nothing to wait for. The test or wait that finds it complete frees it. */
gex_Event_t gexi_event_create(void);
gex_Event_t gexi_event_leaf(gex_Event_t root, gex_EC_t category);

/* The leaf that this thread's implicit operations count on: its access region's, or its own. */
gex_Event_t gexi_event_implicit(gex_EC_t category);

void gexi_event_add(gex_Event_t event);
void gexi_event_done(gex_Event_t event);

/* Marks the root as having lost work to a dead rank. The work must still be reported done. */
void gexi_event_fail(gex_Event_t event);

/* Frees a complete root that no test or wait will see. */
void gexi_event_destroy(gex_Event_t root);

/* These two leave the event in place. */
bool gexi_event_is_complete(gex_Event_t event);
bool gexi_event_has_failed(gex_Event_t event);

/*
 * A put or get that counts on `event`, root or leaf, until it is complete. It takes any size and
 * any rank, mapped or not. `source` must stay unchanged until then, unless `copy` is set.
 */
void gexi_put_counted(gex_TM_t tm, gex_Rank_t rank, void *target, const void *source, size_t size,
		      bool copy, gex_Event_t event);
void gexi_get_counted(gex_TM_t tm, void *target, gex_Rank_t rank, const void *source, size_t size,
		      gex_Event_t event);

/*
 * Tagged messages, matched in order, which count on `event` until they are complete. These need
 * the lock. With `copy`, the source is free on return. A cancelled receive is done, and has failed.
 */
void gexi_send_counted(gex_Rank_t jobrank, uint64_t tag, const void *source, size_t size, bool copy,
		       gex_Event_t event);
void gexi_receive_counted(uint64_t tag, void *target, size_t size, gex_Event_t event);
void gexi_cancel_receives(gex_Event_t event);

/*
 * Internal Active Messages are sent by the gex_AM_* calls with GEXI_FLAG_INTERNAL, and have a table
 * of their own. Their handlers run under the lock, and may send requests as well as a reply.
 * A request sent under the lock is outside flow control: its protocol must bound such requests.
 * Messages may overtake one another.
 */

#define GEXI_FLAG_INTERNAL (1U << 31)
#define GEXI_FIRST_FREE_HANDLER 16

void gexi_register_handler(gex_AM_Index_t index, gex_AM_Fn_t handler);
gex_Rank_t gexi_token_source(gex_Token_t token);

/* Runs a client's handler as a Medium reply from the sender of `token`. Called from an internal
 * handler. */
void gexi_run_client_handler(gex_Token_t token, gex_AM_Index_t handler, void *payload, size_t size);

/* Counts on `event` until the handlers of this rank's requests so far have run. Takes the lock. */
void gexi_fence_requests(gex_Event_t event);

/* Survivor mode */

/*
 * From now on a rank that is killed does not end the job. Messages to it are dropped, and puts,
 * gets and atomics aimed at it complete with their event failed.
 */
void gexi_survive(void);
bool gexi_is_dead(gex_Rank_t jobrank);

/* What the core needs from the collectives. */

/* The same on every rank. Called once gasneti_nodes is known. */
size_t gexi_collectives_auxiliary_size(void);

/*
 * Sets gexi_job.team->collectives and registers handlers. It must not communicate: a barrier
 * follows it.
 */
void gexi_collectives_init(void);

/* Gathers `size` bytes from every member into `all`, in rank order. Blocks, polling. */
void gexi_allgather(gex_TM_t tm, const void *mine, void *all, size_t size);

#endif
