/*
 * The sending end of Active Messages, for the rest of the library. It sends its own by the gex_AM_*
 * calls. A request sent under the lock is outside flow control, so its protocol must bound such
 * requests. Messages may overtake one another.
 */
#ifndef SHIM_AM_H
#define SHIM_AM_H

#include "delivery/delivery.h"
#include "rma/rma.h"

#define GEXI_FLAG_INTERNAL (1U << 31) /* the handler is an enum gexi_internal_handler */
#define GEXI_FLAG_BOUNCED (1U << 30)  /* the payload's `source` is a filled struct gexi_bounce */
#define GEXI_FLAG_PROMISED (1U << 29) /* what cannot be sent now is deferred */

/* send.c */

/*
 * A call with GEX_FLAG_IMMEDIATE that does more than send asks this first. From then on it can
 * neither refuse nor wait for the peer, so it sends with GEXI_FLAG_PROMISED. Takes the lock.
 */
bool gexi_may_promise(gex_Rank_t jobrank);

/* Polls until a request may go to `jobrank`. With GEX_FLAG_IMMEDIATE, only says if one may. */
bool gexi_await_credits(gex_Rank_t jobrank, gex_Flags_t flags);

/*
 * defer.c. Makes the transfer from later polls, and then sends the message; either may be empty.
 * The transfer's `event`, if it has one, counts until then. Takes the lock.
 */
void gexi_defer(struct gexi_transfer transfer, const void *message, size_t size);

/* ask.c */

void gexi_answers_init(void);

/*
 * Sends an internal Medium request that counts on `event` until it is answered. Its handler takes
 * two arguments, the ticket, and gives them to gexi_answer along with any bytes for `result`.
 */
void gexi_ask(gex_Rank_t jobrank, enum gexi_internal_handler handler, gex_Flags_t flags,
	      const void *payload, size_t size, void *result, gex_Event_t event);

#define GEXI_TICKET gex_AM_Arg_t ticket_high, gex_AM_Arg_t ticket_low
void gexi_answer(gex_Token_t token, GEXI_TICKET, const void *result, size_t size);

/* For the handler of a reply that carries the ticket in place of gexi_answer. */
void gexi_redeem(GEXI_TICKET);

/* Fails the requests whose answer would have to come from a dead rank. Needs the lock. */
void gexi_fail_unanswerable(void);

/*
 * phase.c. Phases are the times between named barriers. A rank leaves a barrier once it has handled
 * the requests that were sent to it in the phase before. These take the lock.
 */

void gexi_phases_init(void);

/*
 * Tells the other ranks how many of this phase's requests they cannot see coming. If there is a
 * table of `counts`, by job rank, the caller carries them. Otherwise `event` counts until they
 * know.
 */
void gexi_phase_end(uint32_t *counts, gex_Event_t event);

/* Called once all ranks have ended the phase. `count` is this rank's sum of the tables. */
void gexi_phase_expect(uint32_t count);
bool gexi_phase_is_handled(void);

#endif
