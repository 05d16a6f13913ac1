/*
 * A tagged message's first piece is sent at once. The rest follows once a receive has matched it,
 * so a rank keeps one piece at most of a message that it has not asked for.
 */
#include "channel/tagged.h"

#include "base/task.h"
#include "channel/bounce.h"

#include <stdlib.h>

#define PIECE_SIZE GEXI_MAX_MEDIUM

/* A record is the tag, and then the piece or its bounce buffer. */
enum kind {
	FIRST_PIECE = GEXI_RECORD_AM + 1,
	LATER_PIECE,
	CLEAR_TO_SEND,
	UNMATCHED, /* no record: the state of a send between the first two */
	BOUNCED = 8,
};

struct gexi_message {
	TAILQ_ENTRY(gexi_message) link;
	enum kind next; /* that a send has to write */
	struct gexi_channel *channel;
	uint64_t tag;
	char *data;
	size_t size, moved;
	gex_Event_t event;
	char copy[];
};

static struct gexi_messages sends = TAILQ_HEAD_INITIALIZER(sends);
static struct gexi_messages receives = TAILQ_HEAD_INITIALIZER(receives);

/* Adds a copy of `model` to the list, with a copy of the first `copied` bytes of its data. */
static void keep(struct gexi_messages *list, const struct gexi_message *model, size_t copied)
{
	struct gexi_message *message = gexi_allocate_uncleared(sizeof(*message) + copied);

	*message = *model;
	if (copied)
		message->data = memcpy(message->copy, model->data, copied);
	if (message->event)
		gexi_event_add(message->event);
	TAILQ_INSERT_TAIL(list, message, link);
}

static void drop(struct gexi_messages *list, struct gexi_message *message, bool failed)
{
	TAILQ_REMOVE(list, message, link);
	if (message->event && failed)
		gexi_event_fail(message->event);
	if (message->event)
		gexi_event_done(message->event);
	free(message);
}

static struct gexi_message *oldest(struct gexi_messages *list, const struct gexi_channel *channel,
				   uint64_t tag)
{
	struct gexi_message *message = TAILQ_FIRST(list);

	while (message && (message->tag != tag || message->channel != channel))
		message = TAILQ_NEXT(message, link);
	return message;
}

/* Sending */

/* Returns false if the send has to wait. */
static bool write_next(struct gexi_message *send)
{
	size_t size = MIN(send->size - send->moved, PIECE_SIZE);
	bool is_bounced = sizeof(send->tag) + size > GEXI_RECORD_LIMIT;
	size_t carried = is_bounced ? sizeof(struct gexi_bounce) : size;
	struct gexi_bounce bounce;
	char *record;

	if (send->next == UNMATCHED ||
	    !gexi_channel_has_room(send->channel, sizeof(send->tag) + carried) ||
	    (is_bounced && !gexi_bounce_take(&bounce, size, true)))
		return false;
	record = gexi_channel_reserve(send->channel, sizeof(send->tag) + carried);
	if (is_bounced) {
		gexi_copy_for_neighbours(gexi_bounce_address(gasneti_mynode, bounce),
					 send->data + send->moved, size);
		memcpy(record + sizeof(send->tag), &bounce, sizeof(bounce));
	} else if (size) {
		gexi_copy(record + sizeof(send->tag), send->data + send->moved, size);
	}
	memcpy(record, &send->tag, sizeof(send->tag));
	gexi_channel_commit(send->channel, send->next | (is_bounced ? BOUNCED : 0),
			    sizeof(send->tag) + carried);
	if (is_bounced)
		gexi_bounce_note_sent(bounce, send->channel->jobrank);
	send->moved += size;
	if (send->next == FIRST_PIECE)
		send->next = UNMATCHED;
	return true;
}

/* One piece a poll, so that two ranks which send to each other reuse buffers that are cached. */
static enum gexi_step send_some(struct gexi_task *task)
{
	enum gexi_step step = GEXI_STEP_IDLE;

	(void)task;
	for (struct gexi_message *send = TAILQ_FIRST(&sends), *next; send; send = next) {
		bool is_lost = gexi_is_lost(send->channel->jobrank);

		next = TAILQ_NEXT(send, link);
		if (!is_lost && ((send->next == FIRST_PIECE &&
				  send != oldest(&sends, send->channel, send->tag)) ||
				 !write_next(send)))
			continue;
		step = GEXI_STEP_MOVED;
		if (is_lost || send->moved == send->size)
			drop(&sends, send, is_lost);
	}
	return TAILQ_EMPTY(&sends) ? GEXI_STEP_DONE : step;
}

GEXI_INLINE void start(struct gexi_message *send, bool copy)
{
	static struct gexi_task task = { .step = send_some };

	if (!gexi_is_lost(send->channel->jobrank) && !oldest(&sends, send->channel, send->tag) &&
	    write_next(send) && send->moved == send->size)
		return;
	if (TAILQ_EMPTY(&sends))
		gexi_task_start(&task);
	keep(&sends, send, copy ? send->size : 0);
}

void gexi_tagged_send(struct gexi_channel *channel, uint64_t tag, const void *source, size_t size,
		      bool copy, gex_Event_t event)
{
	start(&(struct gexi_message){ .next = FIRST_PIECE,
				      .channel = channel,
				      .tag = tag,
				      .data = (char *)source,
				      .size = size,
				      .event = event },
	      copy);
}

/* Receiving */

/* Returns whether the receive is complete. */
static bool add_piece(struct gexi_message *receive, const char *piece, size_t size)
{
	if (size != MIN(receive->size - receive->moved, PIECE_SIZE))
		gexi_fatal("collective", "the members' calls differ: %zu bytes came, not %zu", size,
			   receive->size);
	if (!receive->moved && size < receive->size)
		start(&(struct gexi_message){ .next = CLEAR_TO_SEND,
					      .channel = receive->channel,
					      .tag = receive->tag },
		      false);
	if (size)
		gexi_copy(receive->data + receive->moved, piece, size);
	receive->moved += size;
	return receive->moved == receive->size;
}

static uint64_t tag_of(const struct gexi_record *record)
{
	return *(const uint64_t *)record->bytes;
}

/* Releases the record of a piece, for which `receive` may be NULL. True if that is complete. */
static bool take_piece(const struct gexi_record *record, struct gexi_message *receive)
{
	struct gexi_bounce bounce = { .size = record->size - sizeof(uint64_t) };
	char *piece = (char *)record->bytes + sizeof(uint64_t);
	bool is_complete;

	if (record->kind & BOUNCED) {
		bounce = *(struct gexi_bounce *)piece;
		piece = gexi_bounce_address(record->channel->jobrank, bounce);
	}
	is_complete = receive && add_piece(receive, piece, bounce.size);
	/* A later piece that has no receive belongs to one that was cancelled. */
	if (!receive && (record->kind & ~BOUNCED) == FIRST_PIECE)
		keep(&record->channel->unexpected,
		     &(struct gexi_message){ .channel = record->channel,
					     .tag = tag_of(record),
					     .data = piece,
					     .size = bounce.size },
		     bounce.size);
	if (record->kind & BOUNCED)
		gexi_bounce_release(record->channel->jobrank, bounce);
	gexi_channel_release(record);
	return is_complete;
}

void gexi_tagged_on_record(const struct gexi_record *record)
{
	struct gexi_message *message = oldest(record->kind == CLEAR_TO_SEND ? &sends : &receives,
					      record->channel, tag_of(record));

	if (record->kind == CLEAR_TO_SEND) {
		if (message)
			message->next = LATER_PIECE;
		gexi_channel_release(record);
	} else if (take_piece(record, message)) {
		drop(&receives, message, false);
	}
}

/* Takes the first piece straight from the ring, which saves an allocation and a poll. */
static bool take_if_next(struct gexi_message *receive, unsigned int looks)
{
	struct gexi_record record;

	do
		if (!looks--)
			return false;
	while (!gexi_channel_peek(receive->channel, &record));
	return (record.kind & ~BOUNCED) == FIRST_PIECE && tag_of(&record) == receive->tag &&
	       !oldest(&receives, receive->channel, receive->tag) && take_piece(&record, receive);
}

void gexi_tagged_receive(struct gexi_channel *channel, uint64_t tag, void *target, size_t size,
			 unsigned int looks, gex_Event_t event)
{
	struct gexi_message *early = oldest(&channel->unexpected, channel, tag);
	struct gexi_message receive = {
		.channel = channel, .tag = tag, .data = target, .size = size, .event = event
	};

	if (!(early ? add_piece(&receive, early->data, early->size)
		    : take_if_next(&receive, looks)))
		keep(&receives, &receive, 0);
	if (early)
		drop(&channel->unexpected, early, false);
}

void gexi_tagged_cancel_receives(gex_Event_t event)
{
	for (struct gexi_message *receive = TAILQ_FIRST(&receives), *next; receive;
	     receive = next) {
		next = TAILQ_NEXT(receive, link);
		if (receive->event == event)
			drop(&receives, receive, true);
	}
}
