/* Runs the handlers of Active Messages. */
#include "core/credit.h"
#include "core/lane.h"
#include "core/message.h"

/* Senders that never pause must not keep a poll from returning. */
#define MESSAGES_PER_POLL 512

#define ANY_CATEGORY (GEX_FLAG_AM_SHORT | GEX_FLAG_AM_MEDLONG)

_Static_assert(GEX_FLAG_AM_SHORT << GEXI_MEDIUM == GEX_FLAG_AM_MEDIUM &&
		       GEX_FLAG_AM_SHORT << GEXI_LONG == GEX_FLAG_AM_LONG,
	       "a category gives its flag by a shift");

static gex_AM_Fn_t internal_handlers[GEXI_HANDLERS];

void gexi_register_handler(gex_AM_Index_t index, gex_AM_Fn_t handler)
{
	internal_handlers[index] = handler;
}

#define TYPE(index) , gex_AM_Arg_t
#define VALUE(index) , args[index]

GEXI_INLINE void call(gex_AM_Fn_t handler, gex_Token_t token, const gex_AM_Arg_t *args,
		      void *payload, size_t size)
{
	unsigned int count = token->header.counts & 31;
	bool is_short = (token->header.kind & GEXI_KIND_CATEGORY) == GEXI_SHORT;

#define CALL(n)                                                                                    \
	case n:                                                                                    \
		if (is_short)                                                                      \
			((void (*)(gex_Token_t GEXI_EACH_##n(TYPE)))handler)(                      \
				token GEXI_EACH_##n(VALUE));                                       \
		else                                                                               \
			((void (*)(gex_Token_t, void *, size_t GEXI_EACH_##n(TYPE)))handler)(      \
				token, payload, size GEXI_EACH_##n(VALUE));                        \
		break;

	switch (count) {
		GEXI_ARITIES(CALL)
	}
}

static _Noreturn void refuse_handler(const struct gexi_header *header)
{
	gexi_fatal(gexi_call_name(header->kind),
		   "rank %u named handler %u, which is not registered on endpoint %u",
		   header->source, header->handler, header->route & 15);
}

/* An endpoint that has no handler at an index uses the first endpoint's. */
GEXI_INLINE const gex_AM_Entry_t *client_entry(const struct gexi_header *header)
{
	gex_EP_t endpoint = gexi_endpoints[header->route & 15];

	if (gexi_likely(endpoint && endpoint->handlers[header->handler].gex_fnptr))
		return &endpoint->handlers[header->handler];
	if (!endpoint || !gexi_endpoints[0]->handlers[header->handler].gex_fnptr)
		refuse_handler(header);
	return &gexi_endpoints[0]->handlers[header->handler];
}

/* An entry need not declare a role or a category, and those of GASNet-1 declare nothing. */
static __attribute__((noinline)) void
check_entry(const gex_AM_Entry_t *entry, const struct gexi_header *header, gex_Flags_t wanted)
{
	static const char *const categories[] = { "GEX_FLAG_AM_SHORT", "GEX_FLAG_AM_MEDIUM",
						  "GEX_FLAG_AM_LONG" };
	gex_Flags_t declared = entry->gex_flags, missing = wanted & ~declared;
	unsigned int count = header->counts & 31;
	char fault[80];

	if ((declared & ANY_CATEGORY) && (missing & ANY_CATEGORY))
		snprintf(fault, sizeof(fault), "lacks %s",
			 categories[header->kind & GEXI_KIND_CATEGORY]);
	else if ((declared & GEX_FLAG_AM_REQREP) && (missing & GEX_FLAG_AM_REQREP))
		snprintf(fault, sizeof(fault), "lacks GEX_FLAG_AM_%s",
			 header->kind & GEXI_KIND_REPLY ? "REPLY" : "REQUEST");
	else if (count != entry->gex_nargs)
		snprintf(fault, sizeof(fault), "has %u arguments, not %u", entry->gex_nargs, count);
	else
		return;
	gexi_fatal(gexi_call_name(header->kind), "rank %u named handler %u (%s), whose entry %s",
		   header->source, header->handler, entry->gex_name ? entry->gex_name : "unnamed",
		   fault);
}

GEXI_INLINE gex_AM_Fn_t client_handler(const struct gexi_header *header)
{
	const gex_AM_Entry_t *entry = client_entry(header);
	gex_Flags_t wanted =
		GEX_FLAG_AM_SHORT << (header->kind & GEXI_KIND_CATEGORY) |
		(header->kind & GEXI_KIND_REPLY ? GEX_FLAG_AM_REPLY : GEX_FLAG_AM_REQUEST);

	if (gexi_unlikely((wanted & ~entry->gex_flags) ||
			  entry->gex_nargs != (header->counts & 31)) &&
	    (entry->gex_flags || entry->gex_nargs))
		check_entry(entry, header, wanted);
	return entry->gex_fnptr;
}

/* A client's handler runs without the lock, since it may wait for a lock of the client's. */
GEXI_INLINE void run(gex_Token_t token, const gex_AM_Arg_t *args, void *payload, size_t size)
{
	bool internal = token->header.kind & GEXI_KIND_INTERNAL;
	gex_AM_Fn_t handler = internal ? internal_handlers[token->header.handler]
				       : client_handler(&token->header);
	bool was_in_handler = gexi_thread.in_handler;

	gexi_thread.in_handler = true;
	if (!internal)
		gexi_unlock();
	call(handler, token, args, payload, size);
	if (!internal)
		gexi_lock();
	gexi_thread.in_handler = was_in_handler;
}

void gexi_run_client_handler(gex_Token_t token, gex_AM_Index_t handler, void *payload, size_t size)
{
	static const gex_AM_Arg_t none[GEXI_MAX_ARGS];
	struct gexi_token own = { .header = { .source = token->header.source,
					      .handler = handler,
					      .kind = GEXI_MEDIUM | GEXI_KIND_REPLY,
					      .route = token->header.route } };

	run(&own, none, payload, size);
}

static void unpack(const struct gexi_header *header, const struct gexi_placement *placement)
{
	gex_TM_t self = &gexi_endpoints[0]->pairs[header->route & 15];
	void *target = (void *)(uintptr_t)placement->address;

	gexi_checked_range(gexi_call_name(header->kind), self, gasneti_mynode, target,
			   placement->size);
	if (placement->size)
		memcpy(target, placement + 1, placement->size);
}

/* Returns whether the handler replied. */
GEXI_INLINE bool deliver(const struct gexi_arrival *arrival)
{
	struct gexi_token token = { .header = *(struct gexi_header *)arrival->message };
	size_t prefix_size = gexi_arguments_end(token.header.counts & 31);
	size_t size = arrival->size - prefix_size - (token.header.counts >> 5);
	void *payload = arrival->message + prefix_size;
	struct gexi_loan loan = { 0 };

	if (token.header.kind & GEXI_KIND_LENT) {
		loan = *(struct gexi_loan *)payload;
		payload = gexi_loan_address(token.header.source, loan);
		size = loan.size;
	} else if ((token.header.kind & GEXI_KIND_CATEGORY) == GEXI_LONG) {
		const struct gexi_placement *placement = payload;

		if (token.header.kind & GEXI_KIND_PACKED)
			unpack(&token.header, placement);
		payload = (void *)(uintptr_t)placement->address;
		size = placement->size;
	}
	/* A barrier in another thread no longer sees the message, but must wait for its handler. */
	if (!(token.header.kind & GEXI_KIND_COUNTED))
		gexi_epochs.unhandled[token.header.epoch]++;
	run(&token, (const gex_AM_Arg_t *)(arrival->message + sizeof(token.header)), payload, size);
	if (token.header.kind & GEXI_KIND_LENT)
		gexi_loan_return(token.header.source, loan);
	if (token.header.kind & GEXI_KIND_CHARGED)
		gexi_owe(token.header.source, arrival->size);
	gexi_epochs.unhandled[token.header.epoch]--;
	return token.replied;
}

/* The copy frees the slot, so that a handler which waits to reply cannot hold up its lane. */
GEXI_INLINE bool take_from_lane(struct gexi_arrival *arrival)
{
	const struct gexi_slot *slot = gexi_lane_peek();

	if (!slot)
		return false;
	arrival->size = slot->size;
	atomic_store_explicit(&gexi_lane_reader.last_size, arrival->size, memory_order_relaxed);
	memcpy(arrival->message, slot->message, GEXI_LANE_FIRST_LINE);
	for (size_t offset = GEXI_LANE_FIRST_LINE; offset < arrival->size; offset += 64)
		memcpy(arrival->message + offset, slot->message + offset, 64);
	gexi_lane_pop();
	return true;
}

bool gexi_deliver(void)
{
	_Alignas(16) char copy[GEXI_LANE_MESSAGE];
	unsigned int count;

	for (count = 0; count < MESSAGES_PER_POLL; count++) {
		struct gexi_arrival arrival = { .message = copy };
		/* The inbox comes first, since it may hold earlier messages of a lane. */
		bool in_inbox = gexi_inbox_take(&arrival);

		if (!in_inbox && !take_from_lane(&arrival))
			break;
		if (count)
			gexi_lane_prefetch();
		deliver(&arrival);
		if (in_inbox)
			gexi_inbox_release(&arrival);
	}
	return count;
}

/* A loan that may be from the reserve goes back now: its lender may be waiting in a handler. */
static void postpone(const struct gexi_arrival *arrival)
{
	struct gexi_header *header = (struct gexi_header *)arrival->message;
	size_t prefix_size = gexi_arguments_end(header->counts & 31);
	struct gexi_loan loan;
	char *message;

	header->kind |= GEXI_KIND_COUNTED;
	gexi_epochs.unhandled[header->epoch]++;
	if (!(header->kind & GEXI_KIND_LENT) || (header->kind & GEXI_KIND_CHARGED)) {
		memcpy(gexi_inbox_add(arrival->size), arrival->message, arrival->size);
		return;
	}
	loan = *(struct gexi_loan *)(arrival->message + prefix_size);
	header->kind &= ~GEXI_KIND_LENT;
	message = gexi_inbox_add(prefix_size + loan.size);
	memcpy(mempcpy(message, header, prefix_size), gexi_loan_address(header->source, loan),
	       loan.size);
	gexi_loan_return(header->source, loan);
}

bool gexi_drain_lanes(bool runs_replies)
{
	_Alignas(16) char copy[GEXI_LANE_MESSAGE];
	struct gexi_arrival arrival = { .message = copy };
	unsigned int count = 0;

	for (; count < GEXI_LANE_SLOTS && take_from_lane(&arrival); count++) {
		if (runs_replies && (((struct gexi_header *)copy)->kind & GEXI_KIND_REPLY))
			deliver(&arrival);
		else
			postpone(&arrival);
	}
	return count;
}

void gexi_deliver_own(char *message, size_t size)
{
	if (deliver(&(struct gexi_arrival){ message, size, NULL }))
		gexi_deliver();
}

gex_Rank_t gexi_token_source(gex_Token_t token)
{
	return token->header.source;
}

gex_TI_t gex_Token_Info(gex_Token_t token, gex_Token_Info_t *info, gex_TI_t mask)
{
	const struct gexi_header *header = &token->header;

	(void)mask;
	info->gex_srcrank = header->source;
	info->gex_ep = gexi_endpoints[header->route & 15];
	info->gex_entry = client_entry(header);
	info->gex_is_req = !(header->kind & GEXI_KIND_REPLY);
	info->gex_is_long = (header->kind & GEXI_KIND_CATEGORY) == GEXI_LONG;
	return GEX_TI_ALL;
}
