/* Sends Active Messages: by a lane if there is one, and otherwise through the provider. */
#include "core/credit.h"
#include "core/lane.h"
#include "core/message.h"
#include "core/post.h"

#include <stdlib.h>

/* Messages up to this size are built on the stack. */
#define SMALL_MESSAGE 256

/* Up to this size, a second copy of a Long's payload costs less than waiting for a put. */
#define PACKED_LIMIT (16 * 1024)

/* A client that only sends must still serve its peers. */
#define REQUESTS_BETWEEN_POLLS 32

struct outgoing {
	gex_Rank_t jobrank;
	gex_Flags_t flags;
	gex_AM_Index_t handler;
	uint8_t kind, route;
	const gex_AM_Arg_t *args; /* the count first */
	const void *carried;      /* what follows the arguments and a Long's placement */
	size_t carried_size;
	struct gexi_placement placement;
	const struct gexi_transfer *put; /* of a promised Long, still to be made */
};

GEXI_INLINE bool is_long(const struct outgoing *out)
{
	return (out->kind & GEXI_KIND_CATEGORY) == GEXI_LONG;
}

GEXI_INLINE size_t size_of(const struct outgoing *out)
{
	return gexi_arguments_end(out->args[0]) + (is_long(out) ? sizeof(out->placement) : 0) +
	       gexi_round_up(out->carried_size);
}

/* By words, since a wider load must wait for the narrow stores that have just built the payload. */
GEXI_INLINE void copy_words(char *to, const char *from, size_t size)
{
	for (size_t offset = 0; offset < size; offset += 8) {
		memcpy(to + offset, from + offset, 8);
		gasnett_compiler_fence();
	}
}

/*
 * A lane's reader polls the first cache line, so that is written last and all at once. Padding is
 * cleared, so that no stale bytes leave the process.
 */
GEXI_INLINE void write_message(char *message, const struct outgoing *out)
{
	unsigned int count = out->args[0];
	const struct gexi_header header = { gasneti_mynode,
					    gexi_epochs.current,
					    out->handler,
					    out->kind,
					    (-out->carried_size & 7) << 5 | count,
					    out->route };
	size_t prefix = size_of(out) - gexi_round_up(out->carried_size);
	size_t head = MIN(out->carried_size & ~(size_t)7,
			  GEXI_LANE_FIRST_LINE - MIN(prefix, GEXI_LANE_FIRST_LINE));

	if (out->carried_size > head) {
		memset(message + size_of(out) - 8, 0, 8);
		memcpy(message + prefix + head, (const char *)out->carried + head,
		       out->carried_size - head);
	}
	copy_words(message + prefix, out->carried, head);
	if (is_long(out))
		memcpy(message + gexi_arguments_end(count), &out->placement,
		       sizeof(out->placement));
	for (unsigned int i = 0; i < count; i += 2)
		memcpy(message + gexi_arguments_end(i),
		       (gex_AM_Arg_t[]){ out->args[1 + i], i + 1 < count ? out->args[2 + i] : 0 },
		       8);
	memcpy(message, &header, sizeof(header));
}

static void defer(const struct outgoing *out, size_t size)
{
	char *message = gexi_allocate(1, size);

	write_message(message, out);
	gexi_defer(out->put ? *out->put : (struct gexi_transfer){ .jobrank = out->jobrank },
		   message, size);
	free(message);
}

static bool post(const struct outgoing *out, size_t size)
{
	gex_Flags_t flags = out->flags & GEXI_FLAG_PROMISED ? GEX_FLAG_IMMEDIATE : out->flags;
	_Alignas(16) char small[SMALL_MESSAGE];
	struct gexi_operation *operation = NULL;
	bool to_self = out->jobrank == gasneti_mynode;
	char *message = small;

	if (to_self) {
		message = gexi_inbox_add(size);
	} else if (size > sizeof(small) || size > gexi_fabric.inject_size) {
		operation = gexi_operation_create(out->jobrank, size);
		message = operation->data;
	}
	write_message(message, out);
	if (operation)
		return gexi_fabric_send(operation, size, flags);
	return to_self || gexi_fabric_inject(out->jobrank, message, size, flags);
}

static __attribute__((noinline)) bool send_by_provider(struct outgoing out, size_t size)
{
	uint32_t *unannounced = &gexi_credits[out.jobrank].unannounced;
	bool counted = !(out.kind & (GEXI_KIND_REPLY | GEXI_KIND_INTERNAL));

	/* Counted first, since the epoch may end while the post waits. */
	out.kind |= counted ? GEXI_KIND_COUNTED : 0;
	gexi_epochs.any_unannounced |= counted;
	*unannounced += counted;
	if (!out.put && post(&out, size))
		return true;
	if (!(out.flags & GEXI_FLAG_PROMISED)) {
		*unannounced -= counted;
		return false;
	}
	defer(&out, size);
	return true;
}

static void wait_to_send(struct gexi_wait *wait, uint8_t kind)
{
	bool was_replying = gexi_thread.is_replying;

	gexi_thread.is_replying = kind & GEXI_KIND_REPLY;
	gexi_wait_step(wait);
	gexi_thread.is_replying = was_replying;
}

/* Gives up one level of the lock while it waits. False if the flags or a death stopped it. */
static __attribute__((noinline)) bool await_room(gex_Rank_t jobrank, gex_Flags_t flags,
						 uint8_t kind)
{
	struct gexi_wait wait = { 0 };

	do {
		if ((flags & GEX_FLAG_IMMEDIATE) || gexi_is_lost(jobrank))
			return false;
		gexi_unlock();
		wait_to_send(&wait, kind);
		gexi_lock();
	} while (!gexi_lane_reserve(jobrank));
	return true;
}

GEXI_INLINE bool send_by_lane(const struct outgoing *out, size_t size)
{
	struct gexi_lane_writer *writer = &gexi_lane_writers[out->jobrank];

	if (gexi_unlikely(!gexi_lane_reserve(out->jobrank)) &&
	    !await_room(out->jobrank, out->flags, out->kind))
		return gexi_is_lost(out->jobrank);
	write_message(gexi_lane_next(writer, size), out);
	gexi_lane_publish(writer, size);
	return true;
}

/* Clients count on a request to the sender itself having been handled when the call returns. */
GEXI_INLINE bool is_own_request(const struct outgoing *out)
{
	return (out->kind & GEXI_KIND_CHARGED) && out->jobrank == gasneti_mynode;
}

static __attribute__((noinline)) void send_to_self(struct outgoing out, size_t size)
{
	_Alignas(16) char message[GEXI_LANE_MESSAGE];

	out.kind &= ~GEXI_KIND_CHARGED;
	gexi_lock();
	write_message(message, &out);
	gexi_deliver_own(message, size);
	gexi_unlock();
}

/* Returns false if GEX_FLAG_IMMEDIATE stopped it. */
GEXI_INLINE bool transmit(const struct outgoing *out)
{
	size_t size = size_of(out);
	bool sent;

	if (is_own_request(out) && size <= GEXI_LANE_MESSAGE) {
		send_to_self(*out, size);
		return true;
	}
	gexi_lock();
	sent = size <= GEXI_LANE_MESSAGE && !out->put && gexi_has_lane(out->jobrank)
		       ? send_by_lane(out, size)
		       : send_by_provider(*out, size);
	if (sent && (out->kind & GEXI_KIND_LENT))
		gexi_loan_note_sent(*(const struct gexi_loan *)out->carried, out->jobrank);
	if (sent && (out->kind & GEXI_KIND_CHARGED))
		gexi_spend_credit(out->jobrank, gexi_message_cost(size));
	gexi_unlock();
	if (sent && is_own_request(out))
		gexi_poll();
	return sent;
}

bool gexi_borrow(gex_Rank_t jobrank, size_t size, bool may_use_reserve, struct gexi_loan *loan)
{
	bool taken;

	if (!gexi_auxiliary_pointer(jobrank))
		return false;
	gexi_lock();
	taken = gexi_loan_take(loan, size, may_use_reserve);
	gexi_unlock();
	return taken;
}

/* Returns false if GEX_FLAG_IMMEDIATE stopped it. */
static bool await_loan(const struct outgoing *out, size_t size, struct gexi_loan *loan)
{
	struct gexi_wait wait = { 0 };

	while (!gexi_borrow(out->jobrank, size, !(out->kind & GEXI_KIND_CHARGED), loan)) {
		if (out->flags & GEX_FLAG_IMMEDIATE)
			return false;
		wait_to_send(&wait, out->kind);
	}
	return true;
}

/* One that a lane cannot hold, or that is in a loan already. */
static bool send_large_medium(struct outgoing *out, const struct gexi_payload *payload)
{
	bool is_filled = out->flags & GEXI_FLAG_LENT, sent;
	struct gexi_loan loan;

	if (!gexi_auxiliary_pointer(out->jobrank)) {
		out->carried = payload->source;
		out->carried_size = payload->size;
		return transmit(out);
	}
	if (is_filled) {
		loan = *(const struct gexi_loan *)payload->source;
		loan.size = payload->size;
	} else if (await_loan(out, payload->size, &loan)) {
		memcpy(gexi_loan_address(gasneti_mynode, loan), payload->source, payload->size);
	} else {
		return false;
	}
	out->kind |= GEXI_KIND_LENT;
	out->carried = &loan;
	out->carried_size = sizeof(loan);
	sent = transmit(out);
	out->carried = NULL;
	if (sent)
		gexi_loan_prepare_next(loan);
	else if (!is_filled)
		gexi_loan_return(gasneti_mynode, loan);
	return sent;
}

bool gexi_may_promise(gex_Rank_t jobrank)
{
	bool may;

	gexi_lock();
	may = gexi_has_credit(jobrank) &&
	      (!gexi_has_lane(jobrank) || gexi_lane_has_room(jobrank) || gexi_is_lost(jobrank));
	gexi_unlock();
	return may;
}

/* The event that keeps the client from a source which is read later; NULL if it must be copied. */
static gex_Event_t source_event(gex_Event_t *lc_opt)
{
	if (lc_opt == GEX_EVENT_GROUP)
		return gexi_event_implicit(GEX_EC_AM);
	return (uintptr_t)lc_opt > (uintptr_t)GEX_EVENT_GROUP ? *lc_opt = gexi_event_create()
							      : NULL;
}

/* The message follows once the put is complete. */
static bool send_after_put(const struct gexi_bound_segment *segment, struct outgoing out,
			   const struct gexi_payload *payload)
{
	struct gexi_transfer put = {
		.jobrank = out.jobrank,
		.segment = segment,
		.remote = payload->destination,
		.local = (void *)payload->source,
		.size = payload->size,
		.is_put = true,
	};

	if (out.flags & GEXI_FLAG_PROMISED) {
		put.local_event = source_event(payload->lc_opt);
		out.put = &put;
	} else {
		put.event = gexi_event_create();
		gexi_transfer_start(&put);
		gexi_event_wait(put.event);
	}
	return transmit(&out);
}

static bool send_long(gex_TM_t tm, gex_Rank_t rank, struct outgoing *out,
		      const struct gexi_payload *payload)
{
	const struct gexi_bound_segment *segment;
	char *mapped;

	/* Once the payload is in place, the call can no longer have done nothing. */
	if (out->flags & GEX_FLAG_IMMEDIATE) {
		if (!gexi_may_promise(out->jobrank))
			return false;
		out->flags = (out->flags & ~GEX_FLAG_IMMEDIATE) | GEXI_FLAG_PROMISED;
	}
	out->placement = (struct gexi_placement){ (uintptr_t)payload->destination, payload->size };
	if (gexi_maps(tm, rank, payload->destination, payload->size, &mapped)) {
		memmove(mapped, payload->source, payload->size);
		return transmit(out);
	}
	segment = gexi_checked_range(gexi_call_name(out->kind), tm, rank, payload->destination,
				     payload->size);
	if (payload->size > PACKED_LIMIT)
		return send_after_put(segment, *out, payload);
	out->kind |= GEXI_KIND_PACKED;
	out->carried = payload->source;
	out->carried_size = payload->size;
	return transmit(out);
}

static __attribute__((noinline)) bool send_bulk(gex_TM_t tm, gex_Rank_t rank, struct outgoing out,
						const struct gexi_payload *payload)
{
	size_t limit = payload->category == GEXI_LONG ? GEXI_MAX_LONG : GEXI_MAX_MEDIUM;

	out.kind |= payload->category;
	if (gexi_unlikely(payload->size > limit))
		gexi_fatal(gexi_call_name(out.kind),
			   "a payload of %zu bytes is over the limit of %zu", payload->size, limit);
	return payload->category == GEXI_LONG ? send_long(tm, rank, &out, payload)
					      : send_large_medium(&out, payload);
}

GEXI_INLINE bool send(gex_TM_t tm, gex_Rank_t rank, gex_AM_Index_t handler, gex_Flags_t flags,
		      const gex_AM_Arg_t *args, const struct gexi_payload *payload, uint8_t kind)
{
	struct outgoing out = {
		.jobrank = gexi_jobrank(tm, rank),
		.flags = flags,
		.handler = handler,
		.kind = kind | (flags & GEXI_FLAG_INTERNAL ? GEXI_KIND_INTERNAL : 0),
		.route = tm->route,
		.args = args,
	};

	if (!payload)
		return transmit(&out);
	gexi_complete_locally(payload->lc_opt);
	if (payload->category == GEXI_LONG || (flags & GEXI_FLAG_LENT) ||
	    payload->size > GEXI_LANE_MESSAGE - gexi_arguments_end(args[0]))
		return send_bulk(tm, rank, out, payload);
	out.kind |= GEXI_MEDIUM;
	out.carried = payload->source;
	out.carried_size = payload->size;
	return transmit(&out);
}

bool gexi_await_credit(gex_Rank_t jobrank, gex_Flags_t flags)
{
	if (flags & (GEX_FLAG_IMMEDIATE | GEXI_FLAG_PROMISED))
		return (flags & GEXI_FLAG_PROMISED) || gexi_has_credit(jobrank);
	GASNET_BLOCKUNTIL(gexi_has_credit(jobrank));
	return true;
}

static const char *call_name(const struct gexi_payload *payload, uint8_t kind)
{
	return gexi_call_name(kind | (payload ? payload->category : GEXI_SHORT));
}

int gexi_am_request(gex_TM_t tm, gex_Rank_t rank, gex_AM_Index_t handler, gex_Flags_t flags,
		    const gex_AM_Arg_t *args, const struct gexi_payload *payload)
{
	static _Thread_local unsigned int requests;
	bool may_poll = !gexi_thread.lock_depth && !gexi_thread.in_handler;
	gex_Rank_t jobrank;

	if (gexi_unlikely(!tm || rank >= tm->size))
		gexi_refuse_rank(call_name(payload, 0), tm, rank);
	jobrank = gexi_jobrank(tm, rank);
	if (may_poll && !gexi_has_credit(jobrank) && !gexi_await_credit(jobrank, flags))
		return 1;
	if (!send(tm, rank, handler, flags, args, payload, may_poll ? GEXI_KIND_CHARGED : 0))
		return 1;
	if (may_poll && !(flags & (GEX_FLAG_IMMEDIATE | GEXI_FLAG_PROMISED)) &&
	    ++requests % REQUESTS_BETWEEN_POLLS == 0)
		gexi_poll_if_due();
	return 0;
}

int gexi_am_reply(gex_Token_t token, gex_AM_Index_t handler, gex_Flags_t flags,
		  const gex_AM_Arg_t *args, const struct gexi_payload *payload)
{
	uint8_t route = token->header.route;

	if (gexi_unlikely(token->replied || (token->header.kind & GEXI_KIND_REPLY)))
		gexi_fatal(call_name(payload, GEXI_KIND_REPLY), "handler %u %s",
			   token->header.handler,
			   token->replied ? "has replied already" : "is handling a reply");
	token->replied = send(&gexi_endpoints[route & 15]->pairs[route >> 4], token->header.source,
			      handler, flags, args, payload, GEXI_KIND_REPLY);
	return !token->replied;
}
