/* Sends Active Messages. */
#include "core/message.h"

/* Messages up to this size are built on the stack. */
#define SMALL_MESSAGE 256

/* Up to this size, a second copy of a Long's payload costs less than waiting for a put. */
#define PACKED_LIMIT (16 * 1024)

/* A client that only sends must still serve its peers. */
#define REQUESTS_BETWEEN_POLLS 32

static _Thread_local unsigned int requests;

struct outgoing {
	struct gexi_header header;
	gex_Rank_t jobrank;
	const gex_AM_Arg_t *args; /* the count first */
	const struct gexi_payload *payload;
	const void *carried;
	struct gexi_loan loan;
	size_t prefix_size, carried_size, size;
};

const char *gexi_call_name(uint8_t kind)
{
	static const char *const names[2][3] = {
		{ "gex_AM_RequestShort", "gex_AM_RequestMedium", "gex_AM_RequestLong" },
		{ "gex_AM_ReplyShort", "gex_AM_ReplyMedium", "gex_AM_ReplyLong" },
	};

	return names[!!(kind & GEXI_KIND_REPLY)][kind & GEXI_KIND_CATEGORY];
}

GEXI_INLINE void write_message(char *message, const struct outgoing *out)
{
	unsigned int count = out->args[0];
	gex_AM_Arg_t *args = (gex_AM_Arg_t *)(message + sizeof(out->header));

	/* Padding is cleared, so that no stale bytes leave the process. */
	memset(message + out->size - 8, 0, 8);
	memcpy(message, &out->header, sizeof(out->header));
	for (unsigned int i = 0; i < count; i += 2) {
		args[i] = out->args[1 + i];
		args[i + 1] = i + 1 < count ? out->args[2 + i] : 0;
	}
	if (!out->payload)
		return;
	if (out->payload->category == GEXI_LONG)
		*(struct gexi_placement *)(message + gexi_arguments_end(count)) =
			(struct gexi_placement){ (uintptr_t)out->payload->destination,
						 out->payload->size };
	if (out->carried_size)
		memcpy(message + out->prefix_size, out->carried, out->carried_size);
}

GEXI_INLINE bool transmit(const struct outgoing *out, gex_Flags_t flags)
{
	_Alignas(16) char small[SMALL_MESSAGE];
	struct gexi_operation *operation = NULL;
	bool to_self = out->jobrank == gasneti_mynode;
	char *message = small;

	if (gexi_unlikely(to_self)) {
		message = gexi_inbox_add(out->size);
	} else if (out->size > sizeof(small) || out->size > gexi_fabric.inject_size) {
		operation = gexi_operation_create(out->jobrank, out->size);
		message = operation->data;
	}
	write_message(message, out);
	if (operation)
		return gexi_fabric_send(operation, out->size, flags);
	return to_self || gexi_fabric_inject(out->jobrank, message, out->size, flags);
}

/* Puts a Long's payload in place, or decides to carry it. False if GEX_FLAG_IMMEDIATE stopped it.
 */
static bool place(gex_TM_t tm, gex_Rank_t rank, struct outgoing *out, gex_Flags_t *flags)
{
	const struct gexi_payload *payload = out->payload;
	struct gexi_transfer put = {
		.jobrank = out->jobrank,
		.remote = payload->destination,
		.local = (void *)payload->source,
		.size = payload->size,
		.is_put = true,
		.flags = *flags,
	};
	bool started;
	char *mapped;

	out->prefix_size += sizeof(struct gexi_placement);
	if (gexi_maps(tm, rank, payload->destination, payload->size, &mapped)) {
		memmove(mapped, payload->source, payload->size);
		*flags &= ~GEX_FLAG_IMMEDIATE;
		return true;
	}
	put.segment = gexi_checked_range(gexi_call_name(out->header.kind), tm, rank,
					 payload->destination, payload->size);
	if (payload->size <= PACKED_LIMIT) {
		out->header.kind |= GEXI_KIND_PACKED;
		out->carried = payload->source;
		out->carried_size = payload->size;
		return true;
	}
	put.event = gexi_event_create();
	started = gexi_transfer_start(&put);
	gexi_event_wait(put.event);
	*flags &= ~GEX_FLAG_IMMEDIATE;
	return started;
}

bool gexi_borrow(gex_Rank_t jobrank, size_t size, struct gexi_loan *loan)
{
	bool taken;

	if (size <= GEXI_CARRY_LIMIT || !gexi_auxiliary_pointer(jobrank))
		return false;
	gexi_lock();
	taken = gexi_loan_take(loan, size);
	gexi_unlock();
	return taken;
}

GEXI_INLINE void lend_or_carry(struct outgoing *out, gex_Flags_t flags)
{
	const struct gexi_payload *payload = out->payload;

	if (flags & GEXI_FLAG_LENT) {
		out->loan = *(const struct gexi_loan *)payload->source;
		out->loan.size = payload->size;
	} else if (gexi_borrow(out->jobrank, payload->size, &out->loan)) {
		memcpy(gexi_loan_address(gasneti_mynode, out->loan), payload->source,
		       payload->size);
	} else {
		out->carried = payload->source;
		out->carried_size = payload->size;
		return;
	}
	out->header.kind |= GEXI_KIND_LENT;
	out->carried = &out->loan;
	out->carried_size = sizeof(out->loan);
}

GEXI_INLINE bool add_payload(gex_TM_t tm, gex_Rank_t rank, struct outgoing *out, gex_Flags_t *flags)
{
	const struct gexi_payload *payload = out->payload;
	size_t limit = payload->category == GEXI_LONG ? GEXI_MAX_LONG : GEXI_MAX_MEDIUM;

	if (gexi_unlikely(payload->size > limit))
		gexi_fatal(gexi_call_name(out->header.kind),
			   "a payload of %zu bytes is over the limit of %zu", payload->size, limit);
	gexi_complete_locally(payload->lc_opt);
	if (payload->category == GEXI_LONG)
		return place(tm, rank, out, flags);
	lend_or_carry(out, *flags);
	return true;
}

GEXI_INLINE bool send(gex_TM_t tm, gex_Rank_t rank, gex_AM_Index_t handler, gex_Flags_t flags,
		      const gex_AM_Arg_t *args, const struct gexi_payload *payload, uint8_t kind)
{
	struct outgoing out = {
		.header = { gasneti_mynode, handler, kind, args[0], tm->route },
		.jobrank = gexi_jobrank(tm, rank),
		.args = args,
		.payload = payload,
		.prefix_size = gexi_arguments_end(args[0]),
	};
	bool sent;

	if (payload && !add_payload(tm, rank, &out, &flags))
		return false;
	out.size = out.prefix_size + gexi_round_up(out.carried_size);
	out.header.counts |= (-out.carried_size & 7) << 5;
	gexi_lock();
	sent = transmit(&out, flags);
	if (sent && (kind & GEXI_KIND_CHARGED))
		gexi_charge(out.jobrank, out.size, !(kind & GEXI_KIND_INTERNAL));
	gexi_unlock();
	if (!sent && (out.header.kind & GEXI_KIND_LENT) && !(flags & GEXI_FLAG_LENT))
		gexi_loan_return(gasneti_mynode, out.loan);
	return sent;
}

static uint8_t kind_of(const struct gexi_payload *payload, gex_Flags_t flags)
{
	return (payload ? payload->category : GEXI_SHORT) |
	       (flags & GEXI_FLAG_INTERNAL ? GEXI_KIND_INTERNAL : 0);
}

int gexi_am_request(gex_TM_t tm, gex_Rank_t rank, gex_AM_Index_t handler, gex_Flags_t flags,
		    const gex_AM_Arg_t *args, const struct gexi_payload *payload)
{
	bool may_poll = !gexi_thread.lock_depth && !gexi_thread.in_handler;
	uint8_t kind = kind_of(payload, flags);
	gex_Rank_t jobrank;

	if (gexi_unlikely(!tm || rank >= tm->size))
		gexi_refuse_rank(gexi_call_name(kind), tm, rank);
	jobrank = gexi_jobrank(tm, rank);
	if (may_poll) {
		if (gexi_unlikely(!gexi_has_credit(jobrank)) && !gexi_await_credit(jobrank, flags))
			return 1;
		kind |= GEXI_KIND_CHARGED;
	}
	if (!send(tm, rank, handler, flags, args, payload, kind))
		return 1;
	if (may_poll && !(flags & GEX_FLAG_IMMEDIATE) &&
	    (++requests % REQUESTS_BETWEEN_POLLS == 0 || jobrank == gasneti_mynode))
		gexi_poll();
	return 0;
}

int gexi_am_reply(gex_Token_t token, gex_AM_Index_t handler, gex_Flags_t flags,
		  const gex_AM_Arg_t *args, const struct gexi_payload *payload)
{
	uint8_t kind = kind_of(payload, flags) | GEXI_KIND_REPLY, route = token->header.route;

	if (gexi_unlikely(token->replied || (token->header.kind & GEXI_KIND_REPLY)))
		gexi_fatal(gexi_call_name(kind), "handler %u %s", token->header.handler,
			   token->replied ? "has replied already" : "is handling a reply");
	token->replied = send(&gexi_endpoints[route & 15]->pairs[route >> 4], token->header.source,
			      handler, flags, args, payload, kind);
	return !token->replied;
}
