/* Runs a team's collectives in order: as far as they go when started, and then from each poll. */
#include "coll/coll.h"

struct gexi_queued_collective {
	struct weft_collective call;
	gex_Event_t event;
	struct gexi_queued_collective *next;
};

bool gexi_team_is_broken(struct gexi_collectives *team)
{
	unsigned int deaths = weft_load_relaxed(&gexi_job.deaths);

	if (weft_unlikely(deaths != team->deaths_seen)) {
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

/* Both ends know the call, so both choose the same way for a message. */
static bool move(struct gexi_collectives *team, const struct weft_plan_action *action)
{
	bool sends = action->kind == WEFT_DO_SEND;
	gex_Rank_t peer = gexi_jobrank(team->tm, action->peer);
	uint32_t id = sends ? gexi_member_id(team, action->peer) : team->id;
	unsigned int spins = team->event || gexi_job.crowded ? 0 : GEXI_STARTING_SPINS;
	/* A send that comes next must not wait for this receive. The last action is a wait. */
	unsigned int looks = action[1].kind == WEFT_DO_SEND ? 0 : 1 + spins;
	uint64_t check = (uint64_t)team->history.digest << GEXI_CHECK_SHIFT;

	if (team->is_duplex && gexi_channels.to[peer] && gexi_has_duplex_line(team, action->peer))
		return gexi_duplex_move(team, peer, action, spins);
	/* A send that may have to be abandoned copies its data. */
	if (sends)
		gexi_send_counted(peer, check | gexi_team_tag(id, gasneti_mynode), action->from,
				  action->size, gexi_deaths_are_allowed(),
				  transfer_leaf(team, GEX_EC_PUT));
	else
		gexi_receive_counted(peer, check | gexi_team_tag(id, peer), action->to,
				     action->size, looks, transfer_leaf(team, GEX_EC_GET));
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
static bool perform(struct gexi_collectives *team, const struct weft_plan_action *action)
{
	const struct weft_collective *call = &team->plan->steps.call;

	switch (action->kind) {
	case WEFT_DO_SEND:
	case WEFT_DO_RECEIVE:
		return move(team, action);
	case WEFT_DO_WAIT:
		return settled(team);
	case WEFT_DO_COMBINE:
		call->combine(action->from, action->to, action->size / call->element_size,
			      call->context);
		break;
	case WEFT_DO_COPY:
		memcpy(action->to, action->from, action->size);
		break;
	case WEFT_DO_SHARE:
		gexi_copy_for_neighbours(action->to, action->from, action->size);
		break;
	}
	return true;
}

/* Returns whether the plan has run to its end. */
static bool advance(struct gexi_collectives *team)
{
	struct weft_plan *plan = &team->plan->steps;

	if (team->gate && !gexi_event_is_complete(team->gate))
		return false;
	for (; team->position < plan->length; team->position++)
		if (!perform(team, &plan->actions[team->position]))
			return false;
	if (plan->scratch_size > GEXI_SCRATCH_KEPT)
		weft_plan_free(plan);
	return true;
}

static void build_plan(struct gexi_collectives *team, const struct weft_collective *call)
{
	struct weft_member member = { .rank = team->tm->rank, .size = team->tm->size };
	size_t bytes = call->count * call->element_size;
	uint64_t shape = (uint64_t)call->root << 6 | call->barriers << 4 | call->keeps_order << 3 |
			 call->kind;

	if (team->all_mapped) {
		member.crowded = gexi_job.crowded;
		member.broadcast_buffer = gexi_broadcast_buffer(gexi_jobrank(team->tm, call->root),
								gexi_member_id(team, call->root));
	}
	if (!weft_plan_build(&team->plan->steps, call, member))
		gexi_fatal("collective", "out of memory for a call on %zu bytes", bytes);
	team->plan->record =
		(struct gexi_call_record){ bytes, call->root, call->kind,
					   gexi_mix(gexi_mix(gexi_mix(0, shape), bytes),
						    call->count) };
}

static void begin(struct gexi_collectives *team, const struct weft_collective *call)
{
	bool to_all = call->kind == WEFT_REDUCE_TO_ALL;
	struct weft_collective synchronising;

	if (!to_all && (team->history.calls + 1) % GEXI_SYNCHRONISING_PERIOD == 0) {
		synchronising = *call;
		synchronising.barriers |= WEFT_BARRIER_AFTER;
		call = &synchronising;
	}
	if (!weft_plan_carries_out(&team->plan->steps, call)) {
		team->plan = &team->plans[team->plan == team->plans];
		if (!weft_plan_carries_out(&team->plan->steps, call))
			build_plan(team, call);
	}
	gexi_history_add(&team->history, team->plan->record);
	team->is_duplex = to_all && team->plan->record.bytes <= GEXI_DUPLEX_BYTES;
	team->duplex_calls += team->is_duplex;
	team->stall.idle_steps = 0;
	team->position = 0;
}

/* Gives up on the running call. Returns true once nothing can write to its buffers. */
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
		begin(team, &next->call);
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

static gex_Event_t enqueue(struct gexi_collectives *team, const struct weft_collective *call)
{
	struct gexi_queued_collective *queued = gexi_allocate(1, sizeof(*queued));

	queued->call = *call;
	queued->event = pending_event();
	*(team->queue ? &team->queue_end->next : &team->queue) = queued;
	team->queue_end = queued;
	return queued->event;
}

gex_Event_t gexi_collective_start(gex_TM_t tm, const struct weft_collective *call)
{
	struct gexi_collectives *team = tm->collectives;
	gex_Event_t event = GEX_EVENT_INVALID;
	static unsigned int starts;

	gexi_lock();
	if (team->event) {
		event = enqueue(team, call);
	} else {
		begin(team, call);
		if (gexi_team_is_broken(team) || !advance(team)) {
			event = team->event = pending_event();
			team->task.step = step;
			gexi_task_start(&team->task);
		}
	}
	bool polls = ++starts % GEXI_STARTS_BETWEEN_POLLS == 0;

	gexi_unlock();
	if (polls)
		gexi_poll_if_due();
	return event;
}
