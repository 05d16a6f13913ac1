/*
 * A collective call becomes a request, which plan.c turns into this rank's list of steps, and
 * engine.c runs. The requests of one team run one at a time, so messages match by order alone.
 */
#ifndef SHIM_COLLECTIVE_H
#define SHIM_COLLECTIVE_H

#include "core/core.h"

enum gexi_collective_kind {
	GEXI_BROADCAST = 1,
	GEXI_REDUCE_TO_ONE,
	GEXI_REDUCE_TO_ALL, /* with no elements, a barrier */
};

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
};

enum gexi_action_kind {
	GEXI_SEND,    /* starts to send `from` */
	GEXI_RECEIVE, /* starts to receive `to` */
	GEXI_SETTLE,  /* waits for the sends and receives so far */
	GEXI_COMBINE, /* to = from (+) to */
	GEXI_COPY,
};

struct gexi_action {
	enum gexi_action_kind kind;
	gex_Rank_t peer;
	char *to;
	const char *from;
	size_t size;
};

struct gexi_plan {
	struct gexi_collective_call request; /* that the actions carry out; kind 0 if none */
	struct gexi_action *actions;
	size_t length, capacity;
	char *scratch;
	size_t scratch_size;
};

/* A team's state on one rank. The lock guards it. */
struct gexi_collectives {
	struct gexi_task task;
	gex_TM_t tm;
	uint32_t id;         /* tells this rank's teams apart */
	const uint32_t *ids; /* each member's; NULL if all are `id` */
	struct gexi_plan plan;
	size_t position;       /* in the plan */
	gex_Event_t transfers; /* counts sends as puts, and receives as gets */
	bool unsettled;        /* `transfers` may be counting */
	gex_Event_t event;     /* of the running request; NULL when idle */
	struct gexi_queued_collective *queue, *queue_end;
	unsigned int deaths_seen;
	bool broken; /* a member has died */
	gex_Memvec_t client_scratch;
};

#define GEXI_TEAM_ID_BITS 23
#define GEXI_JOBRANK_BITS 24

static inline uint32_t gexi_member_id(const struct gexi_collectives *team, gex_Rank_t rank)
{
	return team->ids ? team->ids[rank] : team->id;
}

/* The tag of messages from a job rank to the team that its receiver calls `id`. */
static inline uint64_t gexi_team_tag(uint32_t id, gex_Rank_t source)
{
	return (uint64_t)id << GEXI_JOBRANK_BITS | source;
}

/* plan.c */

void gexi_plan_build(struct gexi_plan *plan, const struct gexi_collective_call *request,
		     gex_Rank_t rank, gex_Rank_t size);

/* Gives back the scratch space of a finished plan, if it is large. */
void gexi_plan_trim(struct gexi_plan *plan);
void gexi_plan_free(struct gexi_plan *plan);

/* engine.c */

/* Set once ranks may die; sends then copy their data, since they may have to be abandoned. */
extern bool gexi_collectives_may_fail;

gex_Event_t gexi_collective_start(gex_TM_t tm, const struct gexi_collective_call *request);

/* Needs the lock. */
bool gexi_team_is_broken(struct gexi_collectives *team);

/* Waits for an event, and tells whether it completed without failing. */
bool gexi_collective_finish(gex_Event_t event);

/* team.c */

/* The job again, for the named barrier, which is not ordered with the job's collectives. */
extern gex_TM_t gexi_barrier_team;

/* Ends the job unless `tm` is a team, and this thread may communicate. */
void gexi_check_team(const char *call, gex_TM_t tm);

void gexi_teams_init(void);
uint32_t gexi_team_id_take(void);

/* `members` lists ranks of `parent`, the caller's among them; `ids` is by rank of `parent`. */
gex_TM_t gexi_team_create(gex_TM_t parent, const gex_Rank_t *members, gex_Rank_t size,
			  const uint32_t *ids, gex_Flags_t flags);

#endif
