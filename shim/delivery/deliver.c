/* Runs the handlers of Active Messages. */
#include "channel/tagged.h"
#include "delivery/delivery.h"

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

/* An entry that declares just such messages needs no closer look. */
GEXI_INLINE gex_AM_Fn_t client_handler(const struct gexi_header *header)
{
	gex_EP_t endpoint = gexi_endpoints[header->route & 15];
	const gex_AM_Entry_t *entry = endpoint ? &endpoint->handlers[header->handler] : NULL;

	if (weft_unlikely(!entry || (gexi_entry_flags(header) & ~entry->gex_flags) ||
			  entry->gex_nargs != (header->counts & 31)))
		entry = gexi_checked_entry(header);
	return entry->gex_fnptr;
}

/* A client's handler runs without the lock, since it may wait for a lock of the client's. */
GEXI_INLINE void run(gex_Token_t token, const gex_AM_Arg_t *args, void *payload, size_t size)
{
	bool internal = token->header.kind & GEXI_KIND_INTERNAL;
	gex_AM_Fn_t handler = internal ? gexi_internal_handlers[token->header.handler]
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

static void unpack(const struct gexi_header *header, void *target, const void *payload, size_t size)
{
	gex_TM_t self = &gexi_endpoints[0]->pairs[header->route & 15];

	gexi_checked_range(gexi_call_name(header->kind), self, gasneti_mynode, target, size);
	if (size)
		memcpy(target, payload, size);
}

/* Returns whether the handler replied. */
GEXI_INLINE bool deliver(const struct gexi_arrival *arrival)
{
	struct gexi_token token = { .header = *(struct gexi_header *)arrival->message };
	const struct gexi_header *header = &token.header;
	size_t offset = gexi_payload_offset(header->kind, header->counts & 31);
	size_t size = arrival->size - offset - (header->counts >> 5);
	void *payload = arrival->message + offset;
	struct gexi_bounce bounce = { 0 };

	if (header->kind & GEXI_KIND_BOUNCED) {
		bounce = *(struct gexi_bounce *)payload;
		payload = gexi_bounce_address(header->source, bounce);
		size = bounce.size;
	}
	if ((header->kind & GEXI_KIND_CATEGORY) == GEXI_LONG) {
		const struct gexi_placement *placement =
			(const struct gexi_placement *)(arrival->message + offset) - 1;

		size = placement->size;
		if (header->kind & GEXI_KIND_PACKED)
			unpack(header, (void *)(uintptr_t)placement->address, payload, size);
		payload = (void *)(uintptr_t)placement->address;
	}
	/* A barrier in another thread no longer sees the message, but must wait for its handler. */
	if (!(header->kind & GEXI_KIND_COUNTED))
		gexi_phases.unhandled[header->phase]++;
	run(&token, (const gex_AM_Arg_t *)(arrival->message + sizeof(*header)), payload, size);
	if (header->kind & GEXI_KIND_BOUNCED)
		gexi_bounce_release(header->source, bounce);
	if ((header->kind & GEXI_KIND_CHARGED) &&
	    (gexi_accounts[header->source].owed += gexi_message_cost(arrival->size)) >=
		    GEXI_CREDITS / 2)
		gexi_return_credits(header->source);
	gexi_phases.unhandled[header->phase]--;
	return token.replied;
}

/*
 * Takes the next record of any channel. An Active Message is copied, so that a handler which waits
 * to reply cannot hold up its ring. Any other record is dealt with here, and gives a size of 0.
 */
GEXI_INLINE bool take_record(struct gexi_arrival *arrival)
{
	struct gexi_record record;

	if (!gexi_channels_peek(&record))
		return false;
	if (weft_unlikely(record.kind != GEXI_RECORD_AM)) {
		arrival->size = 0;
		gexi_tagged_on_record(&(struct gexi_record){ record.channel, record.bytes,
							     record.size, record.kind });
		return true;
	}
	arrival->size = record.size;
	memcpy(arrival->message, record.bytes, GEXI_RECORD_FIRST_LINE);
	for (size_t offset = GEXI_RECORD_FIRST_LINE; offset < record.size; offset += WEFT_LINE)
		memcpy(arrival->message + offset, record.bytes + offset, WEFT_LINE);
	gexi_channel_release(&record);
	return true;
}

bool gexi_deliver(void)
{
	_Alignas(16) char copy[GEXI_RECORD_LIMIT];
	unsigned int count;

	for (count = 0; count < GEXI_MESSAGES_PER_POLL; count++) {
		struct gexi_arrival arrival = { .message = copy };
		/* The inbox comes first, since it may have earlier messages of a channel. */
		bool in_inbox = gexi_inbox_take(&arrival);

		if (!in_inbox && !take_record(&arrival))
			break;
		if (arrival.size)
			deliver(&arrival);
		if (in_inbox)
			gexi_inbox_release(&arrival);
	}
	return count;
}

/* A bounce buffer that may be from the reserve goes back now: its sender may be in a handler. */
static void postpone(const struct gexi_arrival *arrival)
{
	struct gexi_header *header = (struct gexi_header *)arrival->message;
	size_t offset = gexi_payload_offset(header->kind, header->counts & 31);
	struct gexi_bounce bounce;

	if (!(header->kind & GEXI_KIND_COUNTED))
		gexi_phases.unhandled[header->phase]++;
	header->kind |= GEXI_KIND_COUNTED;
	if (!(header->kind & GEXI_KIND_BOUNCED) || (header->kind & GEXI_KIND_CHARGED)) {
		memcpy(gexi_inbox_add(arrival->size), arrival->message, arrival->size);
		return;
	}
	bounce = *(struct gexi_bounce *)(arrival->message + offset);
	header->kind &= ~GEXI_KIND_BOUNCED;
	memcpy(mempcpy(gexi_inbox_add(offset + bounce.size), header, offset),
	       gexi_bounce_address(header->source, bounce), bounce.size);
	gexi_bounce_release(header->source, bounce);
}

bool gexi_drain_channels(bool runs_replies)
{
	_Alignas(16) char copy[GEXI_RECORD_LIMIT];
	struct gexi_arrival arrival = { .message = copy };
	unsigned int count = 0;

	for (; count < GEXI_MESSAGES_PER_POLL && take_record(&arrival); count++) {
		if (!arrival.size)
			continue;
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
