/* Internal requests that are answered. A ticket is the address of the asker's record. */
#include "am/am.h"

#include <stdlib.h>

struct question {
	gex_Rank_t jobrank;
	gex_Event_t event;
	void *result;
	LIST_ENTRY(question) link;
};

static LIST_HEAD(, question) unanswered;

static struct question *question_of(GEXI_TICKET)
{
	return (struct question *)(uintptr_t)((uint64_t)(uint32_t)ticket_high << 32 |
					      (uint32_t)ticket_low);
}

void gexi_ask(gex_Rank_t jobrank, enum gexi_internal_handler handler, gex_Flags_t flags,
	      const void *payload, size_t size, void *result, gex_Event_t event)
{
	struct question *question = NULL;

	gexi_lock();
	if (gexi_is_lost(jobrank)) {
		gexi_event_fail(event);
	} else {
		question = gexi_allocate_uncleared(sizeof(*question));
		*question =
			(struct question){ .jobrank = jobrank, .event = event, .result = result };
		LIST_INSERT_HEAD(&unanswered, question, link);
		gexi_event_add(event);
	}
	gexi_unlock();
	if (question)
		gex_AM_RequestMedium(gexi_job.team, jobrank, handler, payload, size, GEX_EVENT_NOW,
				     flags | GEXI_FLAG_INTERNAL,
				     (uint64_t)(uintptr_t)question >> 32, (uintptr_t)question);
}

void gexi_answer(gex_Token_t token, GEXI_TICKET, const void *result, size_t size)
{
	gex_AM_ReplyMedium(token, GEXI_HANDLER_ANSWER, result, size, GEX_EVENT_NOW,
			   GEXI_FLAG_INTERNAL, ticket_high, ticket_low);
}

static void finish(struct question *question)
{
	LIST_REMOVE(question, link);
	gexi_event_done(question->event);
	free(question);
}

void gexi_redeem(GEXI_TICKET)
{
	finish(question_of(ticket_high, ticket_low));
}

static void on_answer(gex_Token_t token, void *result, size_t size, GEXI_TICKET)
{
	struct question *question = question_of(ticket_high, ticket_low);

	/* A rank's last answers may arrive after its death has failed their requests. */
	if (gexi_is_lost(token->header.source))
		return;
	if (question->result)
		memcpy(question->result, result, size);
	finish(question);
}

void gexi_fail_unanswerable(void)
{
	static unsigned int deaths_seen;

	if (deaths_seen == gexi_job.deaths)
		return;
	deaths_seen = gexi_job.deaths;
	for (struct question *question = LIST_FIRST(&unanswered), *next; question;
	     question = next) {
		next = LIST_NEXT(question, link);
		if (gexi_is_dead(question->jobrank)) {
			gexi_event_fail(question->event);
			finish(question);
		}
	}
}

void gexi_answers_init(void)
{
	gexi_internal_handlers[GEXI_HANDLER_ANSWER] = on_answer;
}
