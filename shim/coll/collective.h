/*
 * A collective call becomes a request, which plan.c turns into this rank's list of steps, and
 * engine.c runs. The requests of one team run one at a time, so messages match by order alone.
 */
#ifndef SHIM_COLLECTIVE_H
#define SHIM_COLLECTIVE_H

#include "core/core.h"

#include <sys/queue.h>

enum gexi_collective_kind {
	GEXI_BROADCAST = 1,
	GEXI_REDUCE_TO_ONE,
	GEXI_REDUCE_TO_ALL, /* with no elements, a barrier */
	/* In these, the elements are those of one member's piece. */
	GEXI_SCATTER,
	GEXI_GATHER,
	GEXI_GATHER_TO_ALL,
	GEXI_EXCHANGE,
};

#define GEXI_BARRIER_BEFORE 1
#define GEXI_BARRIER_AFTER 2

struct gexi_collective_call {
	enum gexi_collective_kind kind;
	gex_Rank_t root;
	void *target;
	const void *source;
	size_t count;
	size_t element_size;
	gex_Coll_ReduceFn_t combine;
	const void *client_data;
	bool keeps_order;  /* `combine` does not commute */
	gex_Event_t after; /* if set, the collective starts once this is complete */
	uint8_t barriers;  /* GEXI_BARRIER_* */
};

enum gexi_action_kind {
	GEXI_SEND,    /* starts to send `from` */
	GEXI_RECEIVE, /* starts to receive `to` */
	GEXI_SETTLE,  /* waits for the sends and receives so far */
	GEXI_COMBINE, /* to = from (+) to */
	GEXI_COPY,
	GEXI_STAGE, /* copies to a stage */
};

struct gexi_action {
	enum gexi_action_kind kind;
	gex_Rank_t peer;
	char *to;
	const char *from;
	size_t size;
};

/* What the members' calls must have in common. */
struct gexi_call_record {
	uint64_t bytes;
	uint32_t root : 29;
	uint32_t kind : 3;
	uint32_t digest; /* in a plan, of its call; in a history, of all calls up to this one */
};

/* One call in this many waits for all members, so none is further ahead than a history reaches. */
#define GEXI_SYNCHRONISING_PERIOD 128
#define GEXI_HISTORY_LENGTH (2 * GEXI_SYNCHRONISING_PERIOD)

struct gexi_history {
	uint64_t lineage;   /* the same at all members, and in no other team of theirs */
	uint64_t offspring; /* calls that have made teams out of this one */
	uint64_t calls;
	uint32_t digest; /* of them all */
	bool broken; /* a member has died, after which the others may well make different calls */
	LIST_ENTRY(gexi_history) link;
	struct gexi_call_record records[GEXI_HISTORY_LENGTH];
};

/* Of the running call. */
struct gexi_stall {
	uint64_t idle_steps;
	uint64_t question_due_ns, patience_ns;
};

struct gexi_plan {
	struct gexi_collective_call request; /* that the actions carry out; kind 0 if none */
	bool ends_in_barrier;
	struct gexi_call_record record;
	struct gexi_action *actions;
	size_t length, capacity;
	char *scratch;
	size_t scratch_size;
};

/* A team's state on one rank. The lock guards it. */
struct gexi_collectives {
	struct gexi_task task;
	gex_TM_t tm;
	uint32_t id;               /* tells this rank's teams apart */
	bool all_mapped;           /* its members are neighbours */
	const uint32_t *ids;       /* each member's; NULL if all are `id` */
	struct gexi_plan *plan;    /* of the running or the last call */
	struct gexi_plan plans[2]; /* two, since loops often alternate between two calls */
	size_t position;           /* in the plan */
	gex_Event_t transfers;     /* counts sends as puts, and receives as gets */
	bool unsettled;            /* `transfers` may be counting */
	gex_Event_t event;         /* of the running request; NULL when idle */
	struct gexi_queued_collective *queue, *queue_end;
	unsigned int deaths_seen;
	gex_Memvec_t client_scratch;
	struct gexi_stall stall;
	struct gexi_history history;
};

#define GEXI_TEAM_ID_BITS 23
#define GEXI_JOBRANK_BITS 24
#define GEXI_CHECK_SHIFT (GEXI_JOBRANK_BITS + GEXI_TEAM_ID_BITS + 1)

static inline uint32_t gexi_member_id(const struct gexi_collectives *team, gex_Rank_t rank)
{
	return team->ids ? team->ids[rank] : team->id;
}

/* The tag of messages from a job rank to the team that its receiver calls `id`. */
static inline uint64_t gexi_team_tag(uint32_t id, gex_Rank_t source)
{
	return (uint64_t)id << GEXI_JOBRANK_BITS | source;
}

/* Ends the job unless `tm` is a team, and this thread may communicate. */
static inline void gexi_check_team(const char *call, gex_TM_t tm)
{
	if (gexi_unlikely(!tm))
		gexi_fatal(call, gexi_job.team ? "the team is GEX_TM_INVALID"
					       : "GASNet is not initialised");
	if (gexi_unlikely(!tm->collectives))
		gexi_fatal(call, "a pair from gex_TM_Pair is not a team");
	if (gexi_unlikely(gexi_thread.in_handler))
		gexi_fatal(call, "a handler may not make collective calls");
}

static inline void gexi_check_buffer(const char *call, const char *role, const void *buffer,
				     size_t size)
{
	if (gexi_unlikely(!buffer && size))
		gexi_fatal(call, "the %s is NULL", role);
}

/* barrier.c */

#define GEXI_BARRIER_SPACE 16384

/* `auxiliary_offset` is a multiple of 64. */
void gexi_barrier_init(size_t auxiliary_offset);

/* calls.c */

/* Gathers `size` bytes from every member into `all`, in rank order. Blocks, polling. */
void gexi_allgather(gex_TM_t tm, const void *mine, void *all, size_t size);

/* plan.c */

struct gexi_position {
	gex_Rank_t rank, size;
	bool crowded; /* the members share the processors of one host */
	char *stage;  /* the root's, if it has one and all members map it */
};

void gexi_plan_build(struct gexi_plan *plan, const struct gexi_collective_call *request,
		     bool ends_in_barrier, struct gexi_position position);

/* Gives back the scratch space of a finished plan, if it is large. */
void gexi_plan_trim(struct gexi_plan *plan);
void gexi_plan_free(struct gexi_plan *plan);

/* history.c. These need the lock, once the job has started. */

static inline uint64_t gexi_mix(uint64_t digest, uint64_t value)
{
	uint64_t product = (digest + value + 1) * UINT64_C(0x9e3779b97f4a7c15);

	return product ^ product >> 32;
}

static inline void gexi_history_add(struct gexi_history *history, struct gexi_call_record record)
{
	record.digest = history->digest = gexi_mix(history->digest, record.digest);
	history->records[++history->calls % GEXI_HISTORY_LENGTH] = record;
}

void gexi_histories_init(void);
void gexi_history_open(struct gexi_history *history, uint64_t lineage);
void gexi_history_close(struct gexi_history *history);

/* Called whenever the running call cannot go on. Sees to it that differing calls end the job. */
void gexi_history_note_stall(struct gexi_collectives *team);

/* engine.c */

gex_Event_t gexi_collective_start(gex_TM_t tm, const struct gexi_collective_call *request);

/* Needs the lock. */
bool gexi_team_is_broken(struct gexi_collectives *team);

/* Waits for an event, and tells whether it completed without failing. */
bool gexi_collective_finish(gex_Event_t event);

/* team.c */

/* The job again, for the named barrier, which is not ordered with the job's collectives. */
extern gex_TM_t gexi_barrier_team;

void gexi_teams_init(void);
uint32_t gexi_team_id_take(void);

/*
 * All members of `parent` call this. `members` lists ranks of `parent`, the caller's among them, or
 * is NULL if the caller joins no team. `ids` is by rank of `parent`.
 */
gex_TM_t gexi_team_create(gex_TM_t parent, const gex_Rank_t *members, gex_Rank_t size,
			  const uint32_t *ids, gex_Flags_t flags);

#endif
