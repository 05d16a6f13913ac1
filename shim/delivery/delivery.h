/* The receiving end of Active Messages: their format, their handlers, and flow control. */
#ifndef SHIM_DELIVERY_H
#define SHIM_DELIVERY_H

#include "channel/bounce.h"
#include "channel/channel.h"
#include "fabric/fabric.h"
#include "job/job.h"

/*
 * A message is this header, the arguments, a Long's placement, and then the payload or its bounce
 * buffer, if it travels along. Each part starts on a multiple of 8 bytes.
 */
struct gexi_header {
	gex_Rank_t source : 24;
	gex_Rank_t phase : 8;
	gex_AM_Index_t handler;
	uint8_t kind;
	uint8_t counts; /* padding after the payload << 5 | arguments */
	uint8_t route;
};

_Static_assert(sizeof(struct gexi_header) == 8, "eight arguments must still fit in 40 bytes");

enum gexi_message_kind {
	GEXI_KIND_CATEGORY = 3, /* an enum gexi_category */
	GEXI_KIND_REPLY = 1 << 2,
	GEXI_KIND_INTERNAL = 1 << 3,
	GEXI_KIND_CHARGED = 1 << 4, /* the sender spent credits on it */
	GEXI_KIND_PACKED = 1 << 5,  /* a Long whose payload travels along */
	GEXI_KIND_BOUNCED = 1 << 6, /* the payload is in a bounce buffer */
	GEXI_KIND_COUNTED = 1 << 7, /* it counts among its phase's unhandled messages */
};

struct gexi_placement {
	uint64_t address;
	uint64_t size;
};

static inline size_t gexi_arguments_end(unsigned int count)
{
	return sizeof(struct gexi_header) + weft_align_up(count * sizeof(gex_AM_Arg_t), 8);
}

static inline size_t gexi_payload_offset(uint8_t kind, unsigned int count)
{
	return gexi_arguments_end(count) +
	       ((kind & GEXI_KIND_CATEGORY) == GEXI_LONG ? sizeof(struct gexi_placement) : 0);
}

struct gexi_token {
	struct gexi_header header;
	bool replied;
};

/* handlers.c */

/* Their handlers run under the lock, and may send requests as well as a reply. */
enum gexi_internal_handler {
	GEXI_HANDLER_CREDITS = 1,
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
};

extern gex_AM_Fn_t gexi_internal_handlers[GEXI_HANDLERS];

/* The name of the call that sends such a message, for errors. */
const char *gexi_call_name(uint8_t kind);

_Static_assert(GEX_FLAG_AM_SHORT << GEXI_MEDIUM == GEX_FLAG_AM_MEDIUM &&
		       GEX_FLAG_AM_SHORT << GEXI_LONG == GEX_FLAG_AM_LONG,
	       "a category gives its flag by a shift");

/* What the entry of a message's handler must allow. */
static inline gex_Flags_t gexi_entry_flags(const struct gexi_header *header)
{
	return GEX_FLAG_AM_SHORT << (header->kind & GEXI_KIND_CATEGORY) |
	       (header->kind & GEXI_KIND_REPLY ? GEX_FLAG_AM_REPLY : GEX_FLAG_AM_REQUEST);
}

/* The client's entry for a message. Ends the job if there is none, or if the two disagree. */
const gex_AM_Entry_t *gexi_checked_entry(const struct gexi_header *header);

/*
 * credit.c. A rank has this many credits, in bytes, for the requests at each peer whose handlers
 * have not run. The peer returns them half at a time. Replies need none.
 */

#define GEXI_CREDITS (512 * 1024)

struct gexi_account {
	atomic_int spent;     /* by this rank, at the peer */
	uint32_t owed;        /* to the peer */
	uint32_t unannounced; /* this phase's requests that the peer cannot see in a channel */
};

extern struct gexi_account *gexi_accounts; /* by job rank */

/* A peer is at most two phases ahead of the one whose requests this rank is still handling. */
#define GEXI_PHASES 4

struct gexi_phases {
	uint8_t current;
	bool any_unannounced;
	/* Messages that were announced or have left a channel, less those that were handled. */
	uint32_t unhandled[GEXI_PHASES];
};

extern struct gexi_phases gexi_phases;

void gexi_credits_init(void);
void gexi_return_credits(gex_Rank_t jobrank);

static inline uint32_t gexi_message_cost(size_t size)
{
	return size + 256;
}

/* Needs the lock. Senders read the count without it. */
static inline void gexi_spend_credits(gex_Rank_t jobrank, int amount)
{
	atomic_int *spent = &gexi_accounts[jobrank].spent;

	weft_store_relaxed(spent, weft_load_relaxed(spent) + amount);
}

static inline bool gexi_has_credits(gex_Rank_t jobrank)
{
	return weft_likely(weft_load_relaxed(&gexi_accounts[jobrank].spent) < GEXI_CREDITS) ||
	       gexi_is_lost(jobrank);
}

/* Sends a finished message to another rank, unless that would have to wait. Needs the lock. */
bool gexi_try_send(gex_Rank_t jobrank, const void *message, size_t size);

/* deliver.c. These need the lock, and release it while a client's handler runs. */

/* Runs the handlers of waiting messages. Returns whether there were any. */
bool gexi_deliver(void);

/* Empties the channels into the inbox, for a thread that may not run the handlers of requests. */
bool gexi_drain_channels(bool runs_replies);

/* Runs a request of this rank to itself, and its reply. */
void gexi_deliver_own(char *message, size_t size);

/* From an internal handler, runs a client's as a Medium reply from the sender of `token`. */
void gexi_run_client_handler(gex_Token_t token, gex_AM_Index_t handler, void *payload, size_t size);

#endif
