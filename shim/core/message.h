/*
 * An Active Message on the wire: this header, the arguments, a Long's placement or a Medium's
 * loan, and the payload if it travels along. Each part starts on a multiple of 8 bytes, and so does
 * the next message.
 */
#ifndef SHIM_MESSAGE_H
#define SHIM_MESSAGE_H

#include "core/internal.h"
#include "core/loan.h"

enum gexi_message_kind {
	GEXI_KIND_CATEGORY = 3, /* holds an enum gexi_category */
	GEXI_KIND_REPLY = 1 << 2,
	GEXI_KIND_INTERNAL = 1 << 3,
	GEXI_KIND_CHARGED = 1 << 4, /* the sender spent credit on it */
	GEXI_KIND_PACKED = 1 << 5,  /* a Long whose payload travels along */
	GEXI_KIND_LENT = 1 << 6,    /* a Medium whose payload is in a loan */
	GEXI_KIND_COUNTED = 1 << 7, /* it counts among its epoch's unhandled messages */
};

struct gexi_header {
	gex_Rank_t source : 24;
	gex_Rank_t epoch : 8;
	gex_AM_Index_t handler;
	uint8_t kind;
	uint8_t counts; /* padding after the payload << 5 | arguments */
	uint8_t route;
};

struct gexi_placement {
	uint64_t address;
	uint64_t size;
};

_Static_assert(sizeof(struct gexi_header) == 8, "eight arguments must still fit in 40 bytes");

static inline size_t gexi_round_up(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static inline size_t gexi_arguments_end(unsigned int count)
{
	return sizeof(struct gexi_header) + gexi_round_up(count * sizeof(gex_AM_Arg_t));
}

struct gexi_token {
	struct gexi_header header;
	bool replied;
};

/* Polls until a request may go to `jobrank`. With GEX_FLAG_IMMEDIATE, only says if one may. */
bool gexi_await_credit(gex_Rank_t jobrank, gex_Flags_t flags);

/* Takes the lock. Returns false if the rank is not a neighbour, or there is nothing to lend. */
bool gexi_borrow(gex_Rank_t jobrank, size_t size, bool may_use_reserve, struct gexi_loan *loan);

/* Tells gexi_am_request and gexi_am_reply that a payload's `source` is a filled loan. */
#define GEXI_FLAG_LENT (1U << 30)

/* The name of the call that sends such a message, for errors. */
static inline const char *gexi_call_name(uint8_t kind)
{
	static const char *const names[2][3] = {
		{ "gex_AM_RequestShort", "gex_AM_RequestMedium", "gex_AM_RequestLong" },
		{ "gex_AM_ReplyShort", "gex_AM_ReplyMedium", "gex_AM_ReplyLong" },
	};

	return names[!!(kind & GEXI_KIND_REPLY)][kind & GEXI_KIND_CATEGORY];
}

#endif
