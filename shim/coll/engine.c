/* Runs a team's collectives in order: as far as they go when started, and then from each poll. */
#include "coll/collective.h"
#include "coll/mailbox.h"
#include "coll/stage.h"

/*
 * Neighbours that start together are a cache line's journey apart. Waiting that long as the
 * collective starts is cheaper than making an event and polling for it.
 */
#define STARTING_SPINS 2000

/* A client that only runs collectives must still serve its peers. */
#define STARTS_BETWEEN_POLLS 16

struct gexi_queued_collective {
	struct gexi_collective_call request;
	gex_Event_t event;
	struct gexi_queued_collective *next;
};

bool gexi_team_is_broken(struct gexi_collectives *team)
{
	unsigned int deaths = atomic_load_explicit(&gexi_job.deaths, memory_order_relaxed);

	if (gexi_unlikely(deaths != team->deaths_seen)) {
		team->deaths_seen = deaths;
		for (gex_Rank_t rank = 0; rank < team->tm->size; rank++)
			team->history.broken |= gexi_is_dead(gexi_jobrank(team->tm, rank));
	}
	return team->history.broken;
}

/* Counts a message on the team's transfers. */
static gex_Event_t transfer_leaf(struct gexi_collectives *team, gex_EC_t category)
{
	team->unsettled = true;
	return gexi_event_leaf(team->transfers, category);
}

/* Both ends know the size of a message, so both choose the same way for it. */
static bool exchange(struct gexi_collectives *team, const struct gexi_action *action)
{
	bool sends = action->kind == GEXI_SEND;
	gex_Rank_t peer = gexi_jobrank(team->tm, action->peer);
	uint32_t id = sends ? gexi_member_id(team, action->peer) : team->id;
	struct gexi_mailbox *mailbox = gexi_mailboxes[peer];

	if (mailbox && action->size <= GEXI_MAILBOX_PAYLOAD) {
		struct gexi_envelope envelope = { id, action->size, team->history.digest,
						  team->plan->request.kind == GEXI_REDUCE_TO_ALL };
		unsigned int spins = team->event || gexi_job.crowded ? 0 : STARTING_SPINS;

		return sends ? gexi_mailbox_send(mailbox, envelope, action->from)
			     : gexi_mailbox_receive(mailbox, envelope, action->to, spins);
	}
	uint64_t check = (uint64_t)team->history.digest << GEXI_CHECK_SHIFT;

	/* A send that may have to be abandoned copies its data. */
	if (sends)
		gexi_send_counted(peer, check | gexi_team_tag(id, gasneti_mynode), action->from,
				  action->size, gexi_deaths_are_allowed(),
				  transfer_leaf(team, GEX_EC_PUT));
	else
		gexi_receive_counted(peer, check | gexi_team_tag(id, peer), action->to,
				     action->size, transfer_leaf(team, GEX_EC_GET));
	return true;
}

/* A failed transfer holds the plan up until the death behind it is known. */
static bool settled(struct gexi_collectives *team)
{
	if (team->unsettled && gexi_event_is_complete(team->transfers))
		team->unsettled = gexi_event_has_failed(team->transfers);
	return !team->unsettled;
}

/* Returns false if the action must be tried again. */
static bool perform(struct gexi_collectives *team, const struct gexi_action *action)
{
	const struct gexi_collective_call *request = &team->plan->request;

	switch (action->kind) {
	case GEXI_SEND:
	case GEXI_RECEIVE:
		return exchange(team, action);
	case GEXI_SETTLE:
		return settled(team);
	case GEXI_COMBINE:
		request->combine(action->from, action->to, action->size / request->element_size,
				 request->client_data);
		break;
	case GEXI_COPY:
		memcpy(action->to, action->from, action->size);
		break;
	case GEXI_STAGE:
		gexi_stage_write(action->to, action->from, action->size);
		break;
	}
	return true;
}

/* Returns whether the plan has run to its end. */
static bool advance(struct gexi_collectives *team)
{
	gex_Event_t after = team->plan->request.after;

	if (after && !gexi_event_is_complete(after))
		return false;
	for (; team->position < team->plan->length; team->position++)
		if (!perform(team, &team->plan->actions[team->position]))
			return false;
	gexi_plan_trim(team->plan);
	return true;
}

GEXI_INLINE bool carries_out(const struct gexi_plan *plan, const struct gexi_collective_call *call,
			     bool ends_in_barrier)
{
	const struct gexi_collective_call *own = &plan->request;

	return own->kind == call->kind && own->root == call->root && own->target == call->target &&
	       own->source == call->source && own->count == call->count &&
	       own->element_size == call->element_size && own->combine == call->combine &&
	       own->client_data == call->client_data && own->keeps_order == call->keeps_order &&
	       own->after == call->after && own->barriers == call->barriers &&
	       plan->ends_in_barrier == ends_in_barrier;
}

static struct gexi_position position_in(const struct gexi_collectives *team, gex_Rank_t root)
{
	struct gexi_position position = { .rank = team->tm->rank, .size = team->tm->size };

	if (team->all_mapped) {
		position.crowded = gexi_job.crowded;
		position.stage =
			gexi_stage_of(gexi_jobrank(team->tm, root), gexi_member_id(team, root));
	}
	return position;
}

static void begin(struct gexi_collectives *team, const struct gexi_collective_call *request)
{
	bool ends_in_barrier = (team->history.calls + 1) % GEXI_SYNCHRONISING_PERIOD == 0 &&
			       request->kind != GEXI_REDUCE_TO_ALL;

	if (!carries_out(team->plan, request, ends_in_barrier)) {
		team->plan = &team->plans[team->plan == team->plans];
		if (!carries_out(team->plan, request, ends_in_barrier))
			gexi_plan_build(team->plan, request, ends_in_barrier,
					position_in(team, request->root));
	}
	gexi_history_add(&team->history, team->plan->record);
	team->stall.idle_steps = 0;
	team->position = 0;
}

/* Gives up on the running request. Returns true once nothing can write to its buffers. */
static bool abandon(struct gexi_collectives *team)
{
	gex_Event_t receives = gexi_event_leaf(team->transfers, GEX_EC_GET);

	if (team->unsettled)
		gexi_cancel_receives(receives);
	team->unsettled = false;
	gexi_event_fail(team->event);
	return gexi_event_is_complete(receives);
}

static enum gexi_step step(struct gexi_task *task)
{
	struct gexi_collectives *team = (struct gexi_collectives *)task;
	size_t position = team->position;

	while (gexi_team_is_broken(team) ? abandon(team) : advance(team)) {
		struct gexi_queued_collective *next = team->queue;

		/* The lock keeps the waiter from destroying the team before this returns. */
		gexi_event_done(team->event);
		team->event = next ? next->event : NULL;
		if (!next)
			return GEXI_STEP_DONE;
		team->queue = next->next;
		begin(team, &next->request);
		free(next);
		position = SIZE_MAX;
	}
	if (team->position != position)
		return GEXI_STEP_MOVED;
	gexi_history_note_stall(team);
	return GEXI_STEP_IDLE;
}

static gex_Event_t pending_event(void)
{
	gex_Event_t event = gexi_event_create();

	gexi_event_add(event);
	return event;
}

static gex_Event_t enqueue(struct gexi_collectives *team,
			   const struct gexi_collective_call *request)
{
	struct gexi_queued_collective *queued = gexi_allocate(1, sizeof(*queued));

	queued->request = *request;
	queued->event = pending_event();
	*(team->queue ? &team->queue_end->next : &team->queue) = queued;
	team->queue_end = queued;
	return queued->event;
}

gex_Event_t gexi_collective_start(gex_TM_t tm, const struct gexi_collective_call *request)
{
	struct gexi_collectives *team = tm->collectives;
	gex_Event_t event = GEX_EVENT_INVALID;
	static unsigned int starts;

	gexi_lock();
	if (team->event) {
		event = enqueue(team, request);
	} else {
		begin(team, request);
		if (gexi_team_is_broken(team) || !advance(team)) {
			event = team->event = pending_event();
			team->task.step = step;
			gexi_task_start(&team->task);
		}
	}
	bool polls = ++starts % STARTS_BETWEEN_POLLS == 0;

	gexi_unlock();
	if (polls)
		gexi_poll_if_due();
	return event;
}

bool gexi_collective_finish(gex_Event_t event)
{
	if (!event)
		return true;
	GASNET_BLOCKUNTIL(gexi_event_is_complete(event));

	bool failed = gexi_event_has_failed(event);

	gexi_event_destroy(event);
	return !failed;
}
