/* What the shim's core offers to collectives, non-contiguous transfers and the extension. */
#ifndef SHIM_CORE_H
#define SHIM_CORE_H

#include "base/base.h"
#include "base/event.h"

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

/* Runs handlers and tasks, unless a look without the lock finds none. True if anything happened. */
bool gexi_poll_if_due(void);

/* The leaf that this thread's implicit operations count on: its access region's, or its own. */
gex_Event_t gexi_event_implicit(gex_EC_t category);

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
void gexi_receive_counted(gex_Rank_t jobrank, uint64_t tag, void *target, size_t size,
			  gex_Event_t event);
void gexi_cancel_receives(gex_Event_t event);

/*
 * Internal Active Messages are sent by the gex_AM_* calls with GEXI_FLAG_INTERNAL, and have a table
 * of their own. Their handlers run under the lock, and may send requests as well as a reply.
 * A request sent under the lock is outside flow control: its protocol must bound such requests.
 * Messages may overtake one another.
 */

#define GEXI_FLAG_INTERNAL (1U << 31)

/*
 * A call with GEX_FLAG_IMMEDIATE that does more than send asks this first. From then on it can
 * neither refuse nor wait for the peer, so it sends with GEXI_FLAG_PROMISED. Takes the lock.
 */
bool gexi_may_promise(gex_Rank_t jobrank);

#define GEXI_FLAG_PROMISED (1U << 29)

enum gexi_internal_handler {
	GEXI_HANDLER_CREDIT = 1,
	GEXI_HANDLER_ANNOUNCE,
	GEXI_HANDLER_ATOMIC,
	GEXI_HANDLER_MEMSET,
	GEXI_HANDLER_ANSWER,
	GEXI_HANDLER_NOTIFY,
	GEXI_HANDLER_VIS_PUT,
	GEXI_HANDLER_VIS_GET,
	GEXI_HANDLER_VIS_DATA,
	GEXI_HANDLER_VIS_COMPLETION,
	GEXI_HANDLER_COMPARE_CALLS,
	GEXI_HANDLER_PARCEL_OFFER,
	GEXI_HANDLER_PARCEL_ACCEPT,
	GEXI_HANDLER_PARCEL_PIECE,
};

void gexi_register_handler(gex_AM_Index_t index, gex_AM_Fn_t handler);
gex_Rank_t gexi_token_source(gex_Token_t token);

/*
 * Sends an internal Medium request that counts on `event` until it is answered. Its handler takes
 * two arguments, the ticket, and gives them to gexi_answer along with any bytes for `result`.
 */
void gexi_ask_with(gex_Flags_t flags, gex_Rank_t jobrank, enum gexi_internal_handler handler,
		   const void *payload, size_t size, void *result, gex_Event_t event);

#define gexi_ask(...) gexi_ask_with(0, __VA_ARGS__)

#define GEXI_TICKET gex_AM_Arg_t ticket_high, gex_AM_Arg_t ticket_low
void gexi_answer(gex_Token_t token, GEXI_TICKET, const void *result, size_t size);

/* For the handler of a reply that carries the ticket in place of gexi_answer. */
void gexi_redeem(GEXI_TICKET);

/* Runs a client's handler as a Medium reply from the sender of `token`. Called from an internal
 * handler. */
void gexi_run_client_handler(gex_Token_t token, gex_AM_Index_t handler, void *payload, size_t size);

/*
 * Epochs are the times between named barriers. A rank leaves a barrier once it has handled the
 * requests that were sent to it in the epoch before. These take the lock.
 */

/*
 * Tells the other ranks how many of this epoch's requests they cannot see coming. If there is a
 * table of `counts`, by job rank, the caller carries them. Otherwise `event` counts until they
 * know.
 */
void gexi_epoch_end(uint32_t *counts, gex_Event_t event);

/* Called once all ranks have ended the epoch. `count` is this rank's sum of the tables. */
void gexi_epoch_expect(uint32_t count);
bool gexi_epoch_is_handled(void);

#endif
