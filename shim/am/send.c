/* Sends Active Messages: by the channel to a neighbour, and through the provider to any other. */
#include "am/am.h"

#include <stdlib.h>

/* Messages up to this size are built on the stack. */
#define SMALL_MESSAGE 256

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
	return gexi_payload_offset(out->kind, out->args[0]) + weft_align_up(out->carried_size, 8);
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
 * A ring's reader polls the first cache line, so that is written last and all at once. Padding is
 * cleared, so that no stale bytes leave the process.
 */
GEXI_INLINE void write_message(char *message, const struct outgoing *out)
{
	unsigned int count = out->args[0];
	const struct gexi_header header = { gasneti_mynode,
					    gexi_phases.current,
					    out->handler,
					    out->kind,
					    (-out->carried_size & 7) << 5 | count,
					    out->route };
	size_t prefix = gexi_payload_offset(out->kind, count);
	size_t head = MIN(out->carried_size & ~(size_t)7,
			  GEXI_RECORD_FIRST_LINE - MIN(prefix, GEXI_RECORD_FIRST_LINE));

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
	struct gexi_operation *operation;

	if (out->jobrank == gasneti_mynode) {
		write_message(gexi_inbox_add(size), out);
		return true;
	}
	if (size <= MIN(sizeof(small), gexi_fabric.inject_size)) {
		write_message(small, out);
		if (!fi_inject(gexi_fabric.endpoint, small, size,
			       gexi_fabric.addresses[out->jobrank]))
			return true;
	}
	operation = gexi_operation_create(out->jobrank, size);
	write_message(operation->data, out);
	return gexi_operation_post(operation, gexi_post_send, &size, flags);
}

/* For a message that does not enter a channel now. A barrier has to be told of such a request. */
static __attribute__((noinline)) bool post_or_defer(struct outgoing out, size_t size)
{
	uint32_t *unannounced = &gexi_accounts[out.jobrank].unannounced;
	bool counted = !(out.kind & (GEXI_KIND_REPLY | GEXI_KIND_INTERNAL));

	/* Counted first, since the phase may end while the post waits. */
	out.kind |= counted ? GEXI_KIND_COUNTED : 0;
	gexi_phases.any_unannounced |= counted;
	*unannounced += counted;
	if (!out.put && !gexi_channels.to[out.jobrank] && post(&out, size))
		return true;
	if (!(out.flags & GEXI_FLAG_PROMISED)) {
		*unannounced -= counted;
		return gexi_is_lost(out.jobrank);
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
static __attribute__((noinline)) bool await_room(struct gexi_channel *channel, size_t size,
						 gex_Flags_t flags, uint8_t kind)
{
	struct gexi_wait wait = { 0 };

	do {
		if ((flags & (GEX_FLAG_IMMEDIATE | GEXI_FLAG_PROMISED)) ||
		    gexi_is_lost(channel->jobrank))
			return false;
		gexi_unlock();
		wait_to_send(&wait, kind);
		gexi_lock();
	} while (!gexi_channel_has_room(channel, size));
	return true;
}

/* Clients count on a request to the sender itself having been handled when the call returns. */
static __attribute__((noinline)) void send_to_self(struct outgoing out, size_t size)
{
	_Alignas(16) char small[GEXI_RECORD_LIMIT];
	char *message = size <= sizeof(small) ? small : gexi_allocate_uncleared(size);

	out.kind &= ~GEXI_KIND_CHARGED;
	gexi_lock();
	write_message(message, &out);
	gexi_deliver_own(message, size);
	gexi_unlock();
	if (message != small)
		free(message);
}

/* Returns false if GEX_FLAG_IMMEDIATE stopped it. */
GEXI_INLINE bool transmit(const struct outgoing *out)
{
	struct gexi_channel *channel = gexi_channels.to[out->jobrank];
	size_t size = size_of(out);
	bool sent = true;

	if (!channel && out->jobrank == gasneti_mynode && (out->kind & GEXI_KIND_CHARGED)) {
		send_to_self(*out, size);
		return true;
	}
	gexi_lock();
	if (channel && !out->put &&
	    (gexi_channel_has_room(channel, size) ||
	     await_room(channel, size, out->flags, out->kind))) {
		write_message(gexi_channel_reserve(channel, size), out);
		gexi_channel_commit(channel, GEXI_RECORD_AM, size);
	} else {
		sent = post_or_defer(*out, size);
	}
	if (sent && (out->kind & GEXI_KIND_BOUNCED))
		gexi_bounce_note_sent(*(const struct gexi_bounce *)out->carried, out->jobrank);
	if (sent && (out->kind & GEXI_KIND_CHARGED))
		gexi_spend_credits(out->jobrank, gexi_message_cost(size));
	gexi_unlock();
	return sent;
}

/* Returns false if GEX_FLAG_IMMEDIATE stopped it. */
static bool await_bounce(const struct outgoing *out, size_t size, struct gexi_bounce *bounce)
{
	struct gexi_wait wait = { 0 };

	while (!gexi_bounce_take(bounce, size, !(out->kind & GEXI_KIND_CHARGED))) {
		if (out->flags & GEX_FLAG_IMMEDIATE)
			return false;
		wait_to_send(&wait, out->kind);
	}
	return true;
}

static bool needs_bounce(const struct outgoing *out, size_t size)
{
	return gexi_channels.to[out->jobrank] &&
	       gexi_payload_offset(out->kind, out->args[0]) + size > GEXI_RECORD_LIMIT;
}

/* Sends a message whose payload travels along: in the message, or in a bounce buffer. */
static bool send_carrying(struct outgoing *out, const struct gexi_payload *payload)
{
	bool is_filled = out->flags & GEXI_FLAG_BOUNCED, sent;
	struct gexi_bounce bounce;

	if (is_filled) {
		bounce = *(const struct gexi_bounce *)payload->source;
		bounce.size = payload->size;
	} else if (!needs_bounce(out, payload->size)) {
		out->carried = payload->source;
		out->carried_size = payload->size;
		return transmit(out);
	} else if (await_bounce(out, payload->size, &bounce)) {
		void *buffer = gexi_bounce_address(gasneti_mynode, bounce);

		/* A handler that runs at once reads fastest from this core's cache. */
		if (gexi_job.crowded)
			gexi_copy_for_neighbours(buffer, payload->source, payload->size);
		else
			memcpy(buffer, payload->source, payload->size);
	} else {
		return false;
	}
	out->kind |= GEXI_KIND_BOUNCED;
	out->carried = &bounce;
	out->carried_size = sizeof(bounce);
	sent = transmit(out);
	out->carried = NULL;
	if (!sent && !is_filled)
		gexi_bounce_release(gasneti_mynode, bounce);
	return sent;
}

bool gexi_may_promise(gex_Rank_t jobrank)
{
	struct gexi_channel *channel = gexi_channels.to[jobrank];
	bool may;

	gexi_lock();
	may = gexi_has_credits(jobrank) &&
	      (!channel || gexi_channel_has_room(channel, GEXI_RECORD_LIMIT) ||
	       gexi_is_lost(jobrank));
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
		put.event = source_event(payload->lc_opt);
		put.copy = !put.event;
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
	if (payload->size > GEXI_PACKED_LONG_LIMIT ||
	    ((out->flags & GEXI_FLAG_PROMISED) && needs_bounce(out, payload->size)))
		return send_after_put(segment, *out, payload);
	out->kind |= GEXI_KIND_PACKED;
	return send_carrying(out, payload);
}

static __attribute__((noinline)) bool send_bulk(gex_TM_t tm, gex_Rank_t rank, struct outgoing out,
						const struct gexi_payload *payload)
{
	size_t limit = payload->category == GEXI_LONG ? GEXI_MAX_LONG : GEXI_MAX_MEDIUM;

	out.kind |= payload->category;
	if (weft_unlikely(payload->size > limit))
		gexi_fatal(gexi_call_name(out.kind),
			   "a payload of %zu bytes is over the limit of %zu", payload->size, limit);
	return payload->category == GEXI_LONG ? send_long(tm, rank, &out, payload)
					      : send_carrying(&out, payload);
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
	if (payload->category == GEXI_LONG || (flags & GEXI_FLAG_BOUNCED) ||
	    payload->size > GEXI_RECORD_LIMIT - gexi_arguments_end(args[0]))
		return send_bulk(tm, rank, out, payload);
	out.kind |= GEXI_MEDIUM;
	out.carried = payload->source;
	out.carried_size = payload->size;
	return transmit(&out);
}

bool gexi_await_credits(gex_Rank_t jobrank, gex_Flags_t flags)
{
	if (flags & (GEX_FLAG_IMMEDIATE | GEXI_FLAG_PROMISED))
		return (flags & GEXI_FLAG_PROMISED) || gexi_has_credits(jobrank);
	GASNET_BLOCKUNTIL(gexi_has_credits(jobrank));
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

	if (weft_unlikely(!tm || rank >= tm->size))
		gexi_refuse_rank(call_name(payload, 0), tm, rank);
	jobrank = gexi_jobrank(tm, rank);
	if (may_poll && !gexi_has_credits(jobrank) && !gexi_await_credits(jobrank, flags))
		return 1;
	if (!send(tm, rank, handler, flags, args, payload, may_poll ? GEXI_KIND_CHARGED : 0))
		return 1;
	if (may_poll && !(flags & (GEX_FLAG_IMMEDIATE | GEXI_FLAG_PROMISED)) &&
	    ++requests % GEXI_REQUESTS_BETWEEN_POLLS == 0)
		gexi_poll_if_due();
	return 0;
}

int gexi_am_reply(gex_Token_t token, gex_AM_Index_t handler, gex_Flags_t flags,
		  const gex_AM_Arg_t *args, const struct gexi_payload *payload)
{
	uint8_t route = token->header.route;

	if (weft_unlikely(token->replied || (token->header.kind & GEXI_KIND_REPLY)))
		gexi_fatal(call_name(payload, GEXI_KIND_REPLY), "handler %u %s",
			   token->header.handler,
			   token->replied ? "has replied already" : "is handling a reply");
	token->replied = send(&gexi_endpoints[route & 15]->pairs[route >> 4], token->header.source,
			      handler, flags, args, payload, GEXI_KIND_REPLY);
	return !token->replied;
}
