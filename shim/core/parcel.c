/*
 * Tagged messages between neighbours, as internal Active Messages, which arrive in order. The offer
 * of a parcel carries its first piece. The rest follows once a receive has accepted it, so a rank
 * holds one piece at most of a message that it has not asked for. Nothing here waits for a peer.
 */
#include "core/parcel.h"

#include "core/fill.h"
#include "core/message.h"

#include <stdlib.h>
#include <sys/queue.h>

#define PIECE_SIZE GEXI_MAX_MEDIUM
#define SMALLEST_FILL 8192
#define FILLS_BETWEEN_SAMPLES 32
#define PREFETCHED_BYTES 1024
#define SEND_FLAGS (GEXI_FLAG_INTERNAL | GEX_FLAG_IMMEDIATE)

enum phase {
	TO_OFFER,
	OFFERED,
	ACCEPTED,
	TO_ACCEPT, /* no parcel, but the answer to an offer */
};

struct parcel {
	TAILQ_ENTRY(parcel) link;
	enum phase phase;
	gex_Rank_t peer;
	uint32_t number; /* among those of its sender */
	uint64_t tag;
	char *data;
	size_t size, moved;
	gex_Event_t event;
	char copy[];
};

TAILQ_HEAD(parcels, parcel);

static struct parcels outgoing = TAILQ_HEAD_INITIALIZER(outgoing);
static struct parcels posted = TAILQ_HEAD_INITIALIZER(posted);     /* receives */
static struct parcels arriving = TAILQ_HEAD_INITIALIZER(arriving); /* receives that accepted */
static struct parcels unexpected = TAILQ_HEAD_INITIALIZER(unexpected);

static uint32_t *unsent_offers; /* by job rank; a later offer must not overtake them */
static bool is_sending;

/* Most collectives have one receive out at a time, and freeing it would delay the next send. */
static struct parcel *spare;

static struct parcel *allocate(size_t copied)
{
	struct parcel *parcel = spare;

	if (!parcel || copied)
		return malloc(sizeof(*parcel) + copied);
	spare = NULL;
	return parcel;
}

static void release(struct parcel *parcel)
{
	if (spare || parcel->data == parcel->copy)
		free(parcel);
	else
		spare = parcel;
}

/* Keeps the first `copied` bytes of the data. */
static struct parcel *keep(struct parcels *list, const struct parcel *model, size_t copied)
{
	struct parcel *parcel = allocate(copied);

	if (!parcel)
		gexi_fatal("a collective", "out of memory for a message of %zu bytes", copied);
	*parcel = *model;
	if (copied)
		parcel->data = memcpy(parcel->copy, model->data, copied);
	if (parcel->event)
		gexi_event_add(parcel->event);
	TAILQ_INSERT_TAIL(list, parcel, link);
	return parcel;
}

static void drop(struct parcels *list, struct parcel *parcel, bool failed)
{
	TAILQ_REMOVE(list, parcel, link);
	if (parcel->event && failed)
		gexi_event_fail(parcel->event);
	if (parcel->event)
		gexi_event_done(parcel->event);
	release(parcel);
}

static struct parcel *with_tag(struct parcels *list, uint64_t tag)
{
	struct parcel *parcel = TAILQ_FIRST(list);

	while (parcel && parcel->tag != tag)
		parcel = TAILQ_NEXT(parcel, link);
	return parcel;
}

static struct parcel *with_number(struct parcels *list, enum phase phase, gex_Rank_t peer,
				  uint32_t number)
{
	struct parcel *parcel = TAILQ_FIRST(list);

	while (parcel &&
	       (parcel->number != number || parcel->peer != peer || parcel->phase != phase))
		parcel = TAILQ_NEXT(parcel, link);
	return parcel;
}

/* Sending */

/* Sends the next piece, unless that would have to wait. `args` starts with their count. */
static bool send_piece(struct parcel *parcel, enum gexi_internal_handler handler,
		       const gex_AM_Arg_t *args)
{
	static unsigned int fills;
	size_t size = MIN(parcel->size - parcel->moved, PIECE_SIZE);
	struct gexi_payload payload = { .category = GEXI_MEDIUM,
					.source = parcel->data + parcel->moved,
					.size = size,
					.lc_opt = GEX_EVENT_NOW };
	gex_Flags_t flags = SEND_FLAGS;
	struct gexi_loan loan;

	if (size >= SMALLEST_FILL) {
		if (!gexi_borrow(parcel->peer, size, true, &loan))
			return false;
		gexi_fill(gexi_loan_address(gasneti_mynode, loan), payload.source, size,
			  fills++ % FILLS_BETWEEN_SAMPLES == 0);
		payload.source = &loan;
		flags |= GEXI_FLAG_LENT;
	}
	if (gexi_am_request(gexi_job.team, parcel->peer, handler, flags, args, &payload)) {
		if (flags & GEXI_FLAG_LENT)
			gexi_loan_return(gasneti_mynode, loan);
		return false;
	}
	parcel->moved += size;
	return true;
}

static bool offer(struct parcel *parcel)
{
	if (!send_piece(parcel, GEXI_HANDLER_PARCEL_OFFER,
			(gex_AM_Arg_t[]){ 5, parcel->number, parcel->tag >> 32, parcel->tag,
					  parcel->size >> 32, parcel->size }))
		return false;
	parcel->phase = OFFERED;
	return true;
}

static bool is_first_offer(const struct parcel *parcel)
{
	const struct parcel *first = TAILQ_FIRST(&outgoing);

	while (first->phase != TO_OFFER || first->peer != parcel->peer)
		first = TAILQ_NEXT(first, link);
	return first == parcel;
}

/* One piece a poll, so that two ranks which send to each other reuse buffers that are cached. */
static bool advance(struct parcel *parcel)
{
	switch (parcel->phase) {
	case TO_OFFER:
		if (!is_first_offer(parcel) || !offer(parcel))
			return false;
		unsent_offers[parcel->peer]--;
		return true;
	case ACCEPTED:
		return send_piece(parcel, GEXI_HANDLER_PARCEL_PIECE,
				  (gex_AM_Arg_t[]){ 1, parcel->number });
	case TO_ACCEPT:
		return !gex_AM_RequestShort(gexi_job.team, parcel->peer, GEXI_HANDLER_PARCEL_ACCEPT,
					    SEND_FLAGS, parcel->number);
	default:
		return false;
	}
}

static enum gexi_step send_some(struct gexi_task *task)
{
	bool moved = false;

	(void)task;
	for (struct parcel *parcel = TAILQ_FIRST(&outgoing), *next; parcel; parcel = next) {
		bool is_lost = gexi_is_lost(parcel->peer);

		next = TAILQ_NEXT(parcel, link);
		if (!is_lost && !advance(parcel))
			continue;
		moved = true;
		if (is_lost || parcel->moved == parcel->size)
			drop(&outgoing, parcel, is_lost);
	}
	is_sending = !TAILQ_EMPTY(&outgoing);
	return !is_sending ? GEXI_STEP_DONE : moved ? GEXI_STEP_MOVED : GEXI_STEP_IDLE;
}

static void send_later(const struct parcel *parcel, size_t copied)
{
	static struct gexi_task task = { .step = send_some };

	keep(&outgoing, parcel, copied);
	if (!is_sending)
		gexi_task_start(&task);
	is_sending = true;
}

void gexi_parcel_send(gex_Rank_t jobrank, uint64_t tag, const void *source, size_t size, bool copy,
		      gex_Event_t event)
{
	static uint32_t sent;
	struct parcel parcel = { .phase = TO_OFFER,
				 .peer = jobrank,
				 .number = sent++,
				 .tag = tag,
				 .data = (char *)source,
				 .size = size,
				 .event = event };

	if (gexi_is_lost(jobrank) || unsent_offers[jobrank] || !offer(&parcel))
		unsent_offers[jobrank]++;
	else if (parcel.moved == size)
		return;
	send_later(&parcel, copy ? size : 0);
}

static void on_accept(gex_Token_t token, gex_AM_Arg_t number)
{
	struct parcel *parcel = with_number(&outgoing, OFFERED, gexi_token_source(token), number);

	if (parcel)
		parcel->phase = ACCEPTED;
}

/* Receiving */

static void match(const struct parcel *offered, char *target, size_t size, gex_Event_t event)
{
	struct parcel receive = *offered;
	struct parcel answer = { .phase = TO_ACCEPT,
				 .peer = offered->peer,
				 .number = offered->number };

	if (offered->size > size)
		gexi_fatal("a collective", "rank %u sent %zu bytes, not %zu", offered->peer,
			   offered->size, size);
	if (offered->moved)
		memcpy(target, offered->data, offered->moved);
	if (offered->moved == offered->size)
		return;
	receive.phase = ACCEPTED;
	receive.data = target;
	receive.event = event;
	keep(&arriving, &receive, 0);
	if (!advance(&answer))
		send_later(&answer, 0);
}

static uint64_t join(gex_AM_Arg_t high, gex_AM_Arg_t low)
{
	return (uint64_t)(uint32_t)high << 32 | (uint32_t)low;
}

static void on_offer(gex_Token_t token, void *piece, size_t size, gex_AM_Arg_t number,
		     gex_AM_Arg_t tag_high, gex_AM_Arg_t tag_low, gex_AM_Arg_t size_high,
		     gex_AM_Arg_t size_low)
{
	const struct parcel offered = { .peer = gexi_token_source(token),
					.number = number,
					.tag = join(tag_high, tag_low),
					.data = piece,
					.size = join(size_high, size_low),
					.moved = size };
	struct parcel *receive;

	/* The piece is in its sender's cache, and can travel while its receive is found. */
	for (size_t offset = 0; offset < MIN(size, PREFETCHED_BYTES); offset += 64)
		__builtin_prefetch((const char *)piece + offset);
	receive = with_tag(&posted, offered.tag);
	if (!receive) {
		keep(&unexpected, &offered, size);
		return;
	}
	match(&offered, receive->data, receive->size, receive->event);
	drop(&posted, receive, false);
}

static void on_piece(gex_Token_t token, void *piece, size_t size, gex_AM_Arg_t number)
{
	struct parcel *receive = with_number(&arriving, ACCEPTED, gexi_token_source(token), number);

	/* It may have been cancelled. */
	if (!receive)
		return;
	memcpy(receive->data + receive->moved, piece, size);
	receive->moved += size;
	if (receive->moved == receive->size)
		drop(&arriving, receive, false);
}

void gexi_parcel_receive(uint64_t tag, void *target, size_t size, gex_Event_t event)
{
	struct parcel *offered = with_tag(&unexpected, tag);

	if (!offered) {
		keep(&posted,
		     &(struct parcel){ .tag = tag, .data = target, .size = size, .event = event },
		     0);
		return;
	}
	match(offered, target, size, event);
	drop(&unexpected, offered, false);
}

static void cancel(struct parcels *list, gex_Event_t event)
{
	for (struct parcel *parcel = TAILQ_FIRST(list), *next; parcel; parcel = next) {
		next = TAILQ_NEXT(parcel, link);
		if (parcel->event == event)
			drop(list, parcel, true);
	}
}

void gexi_parcel_cancel_receives(gex_Event_t event)
{
	cancel(&posted, event);
	cancel(&arriving, event);
}

void gexi_parcels_init(void)
{
	unsent_offers = gexi_allocate(gasneti_nodes, sizeof(*unsent_offers));
	gexi_register_handler(GEXI_HANDLER_PARCEL_OFFER, (gex_AM_Fn_t)on_offer);
	gexi_register_handler(GEXI_HANDLER_PARCEL_ACCEPT, (gex_AM_Fn_t)on_accept);
	gexi_register_handler(GEXI_HANDLER_PARCEL_PIECE, (gex_AM_Fn_t)on_piece);
}
