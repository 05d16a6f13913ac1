/* Teams and their collectives. Those of one team run one at a time, so messages match by order. */
#ifndef SHIM_COLL_H
#define SHIM_COLL_H

#include "am/am.h"
#include "plan/plan.h"

/* What the members' calls must have in common. */
struct gexi_call_record {
	uint64_t bytes;
	uint32_t root : 29;
	uint32_t kind : 3;
	uint32_t digest; /* in a plan, of its call; in a history, of all calls up to this one */
};

/* One call in this many ends in a barrier, so a history always has the call that a peer is in. */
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
	struct weft_plan steps;
	struct gexi_call_record record;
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
	gex_Event_t gate;          /* if set, a call starts only while this is complete */
	uint32_t duplex_calls;     /* so far */
	bool is_duplex;            /* the running call is one */
	bool unsettled;            /* `transfers` may be counting */
	gex_Event_t event;         /* of the running call; NULL when idle */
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
	if (weft_unlikely(!tm))
		gexi_fatal(call, gexi_job.team ? "the team is GEX_TM_INVALID"
					       : "GASNet is not initialised");
	if (weft_unlikely(!tm->collectives))
		gexi_fatal(call, "a pair from gex_TM_Pair is not a team");
	if (weft_unlikely(gexi_thread.in_handler))
		gexi_fatal(call, "a handler may not make collective calls");
}

static inline void gexi_check_buffer(const char *call, const char *role, const void *buffer,
				     size_t size)
{
	if (weft_unlikely(!buffer && size))
		gexi_fatal(call, "the %s is NULL", role);
}

/* barrier.c */

#define GEXI_BARRIER_SPACE 16384

void gexi_barrier_init(void);

/* calls.c */

/* Gathers `size` bytes from every member into `all`, in rank order. Blocks, polling. */
void gexi_allgather(gex_TM_t tm, const void *mine, void *all, size_t size);

/* shared.c */

#define GEXI_DUPLEX_BYTES 8

size_t gexi_team_areas_space(void);

/* That of a neighbour, for the team that it calls `id`. NULL if that team has none. */
char *gexi_broadcast_buffer(gex_Rank_t neighbour, uint32_t id);

/* For a member that is a neighbour. A move returns false if it must be tried again. */
bool gexi_has_duplex_line(const struct gexi_collectives *team, gex_Rank_t rank);
bool gexi_duplex_move(const struct gexi_collectives *team, gex_Rank_t peer,
		      const struct weft_plan_action *action, unsigned int spins);

/*
 * transport.c. Tagged messages to any rank, which count on `event` until they are complete. These
 * need the lock; channel/tagged.h explains the rest. A cancelled receive is done, and has failed.
 */
void gexi_send_counted(gex_Rank_t jobrank, uint64_t tag, const void *source, size_t size, bool copy,
		       gex_Event_t event);
void gexi_receive_counted(gex_Rank_t jobrank, uint64_t tag, void *target, size_t size,
			  unsigned int looks, gex_Event_t event);
void gexi_cancel_receives(gex_Event_t event);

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

gex_Event_t gexi_collective_start(gex_TM_t tm, const struct weft_collective *call);

/* Needs the lock. */
bool gexi_team_is_broken(struct gexi_collectives *team);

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
