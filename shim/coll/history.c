/*
 * Finds out when the members of a team have made different calls. Messages carry part of a digest
 * of the calls so far, so such members do not take one another's data: they stall. A member that
 * has stalled for a while sends its record of the call to its peers, which compare it with theirs.
 */
#include "coll/coll.h"

#define STEPS_BETWEEN_CLOCKS 64
#define FIRST_PATIENCE_NS UINT64_C(100000000)
#define LONGEST_PATIENCE_NS UINT64_C(10000000000)

struct question {
	uint64_t lineage, call;
	struct gexi_call_record record;
};

static LIST_HEAD(, gexi_history) histories;

void gexi_history_open(struct gexi_history *history, uint64_t lineage)
{
	history->lineage = lineage;
	LIST_INSERT_HEAD(&histories, history, link);
}

void gexi_history_close(struct gexi_history *history)
{
	LIST_REMOVE(history, link);
}

static void ask_peers(const struct gexi_collectives *team)
{
	const struct gexi_history *history = &team->history;
	const struct question question = { history->lineage, history->calls,
					   history->records[history->calls % GEXI_HISTORY_LENGTH] };
	bool *asked = gexi_allocate(team->tm->size, sizeof(*asked));

	for (size_t i = 0; i < team->plan->steps.length; i++) {
		const struct weft_plan_action *action = &team->plan->steps.actions[i];

		if ((action->kind != WEFT_DO_SEND && action->kind != WEFT_DO_RECEIVE) ||
		    asked[action->peer])
			continue;
		asked[action->peer] = true;
		gex_AM_RequestMedium(team->tm, action->peer, GEXI_HANDLER_COMPARE_CALLS, &question,
				     sizeof(question), GEX_EVENT_NOW,
				     GEXI_FLAG_INTERNAL | GEX_FLAG_IMMEDIATE);
	}
	free(asked);
}

/* A peer that has not reached the call yet says nothing, so the question is repeated. */
void gexi_history_note_stall(struct gexi_collectives *team)
{
	struct gexi_stall *stall = &team->stall;

	if (++stall->idle_steps % STEPS_BETWEEN_CLOCKS)
		return;

	uint64_t now = gasnett_ticks_now();

	if (stall->idle_steps == STEPS_BETWEEN_CLOCKS) {
		stall->patience_ns = FIRST_PATIENCE_NS;
	} else if (now >= stall->question_due_ns) {
		ask_peers(team);
		stall->patience_ns = MIN(2 * stall->patience_ns, LONGEST_PATIENCE_NS);
	} else {
		return;
	}
	stall->question_due_ns = now + stall->patience_ns;
}

static const char *describe(char text[80], struct gexi_call_record record)
{
	static const char *const names[] = {
		[WEFT_BROADCAST] = "a broadcast",
		[WEFT_REDUCE_TO_ONE] = "a reduction",
		[WEFT_REDUCE_TO_ALL] = "a reduction to all",
		[WEFT_SCATTER] = "a scatter",
		[WEFT_GATHER] = "a gather",
		[WEFT_GATHER_TO_ALL] = "a gather to all",
		[WEFT_ALL_TO_ALL] = "an exchange",
	};

	if (record.kind == WEFT_REDUCE_TO_ALL && !record.bytes)
		return "a barrier";
	if (record.kind == WEFT_REDUCE_TO_ALL || record.kind >= WEFT_GATHER_TO_ALL)
		snprintf(text, 80, "%s of %" PRIu64 " bytes", names[record.kind], record.bytes);
	else
		snprintf(text, 80, "%s of %" PRIu64 " bytes with root %u", names[record.kind],
			 record.bytes, (unsigned int)record.root);
	return text;
}

static void on_question(gex_Token_t token, void *payload, size_t size)
{
	const struct question *question = payload;
	const struct gexi_history *history = LIST_FIRST(&histories);
	char ours[80], theirs[80];

	(void)size;
	while (history && history->lineage != question->lineage)
		history = LIST_NEXT(history, link);
	if (!history || history->broken || history->calls - question->call >= GEXI_HISTORY_LENGTH)
		return;

	struct gexi_call_record own = history->records[question->call % GEXI_HISTORY_LENGTH];

	if (own.digest != question->record.digest)
		gexi_fatal("collective",
			   "the members' calls differ, at or before this one: it is %s here, and "
			   "%s at rank %u",
			   describe(ours, own), describe(theirs, question->record),
			   token->header.source);
}

void gexi_histories_init(void)
{
	gexi_internal_handlers[GEXI_HANDLER_COMPARE_CALLS] = on_question;
}
