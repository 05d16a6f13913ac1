/*
 * Two queues each way between neighbours, shared by all teams. A ring of lines lets a sender run
 * ahead. Words that will be answered go by one line that serves both directions, so that the
 * transfer which brings a rank its neighbour's word also lets it write its own.
 */
#include "coll/mailbox.h"

#include <stdalign.h>

#define RING_LINES 32
#define PAIR_SLOTS 2
#define WORD 8
#define MAX_NEIGHBOURS 1024 /* any more use the provider's messages */

enum way {
	BY_RING,
	BY_PAIR,
	WAYS
};

struct label {
	uint8_t sequence; /* from 1; stored last */
	uint8_t size;
	uint8_t check;
	uint8_t team[3];
};

struct ring {
	struct {
		alignas(64) struct label label;
		unsigned char payload[GEXI_MAILBOX_PAYLOAD];
	} lines[RING_LINES];
	alignas(128) _Atomic uint8_t consumed;
};

/* It lies in the segment of the pair's first rank. */
struct pair {
	alignas(128) _Atomic uint8_t consumed[2];
	struct {
		struct label label;
		unsigned char payload[WORD];
	} slots[2][PAIR_SLOTS];
};

_Static_assert(offsetof(struct pair, slots[1][PAIR_SLOTS]) <= 64, "a pair is one cache line");

/* One end's view of a queue. In each slot, the payload follows the label. */
struct queue {
	char *slots;
	_Atomic uint8_t *consumed;
	uint8_t slot_size, depth;
	uint8_t count;          /* of letters that this end has sent or received */
	uint8_t known_consumed; /* what the sender has read of `consumed`, or the receiver written
				 */
};

/* A letter that was in the way of another team's. */
struct held_letter {
	struct held_letter *next;
	struct label label;
	unsigned char payload[GEXI_MAILBOX_PAYLOAD];
};

struct gexi_mailbox {
	struct queue in[WAYS], out[WAYS];
	struct held_letter *held[WAYS], **held_end[WAYS];
};

struct gexi_mailbox **gexi_mailboxes;

static size_t neighbour_limit(void)
{
	return MIN(gasneti_nodes, MAX_NEIGHBOURS);
}

size_t gexi_mailbox_space(void)
{
	return neighbour_limit() * (sizeof(struct pair) + sizeof(struct ring));
}

static struct queue ring_queue(char *space, gex_Rank_t sender)
{
	struct ring *ring = (struct ring *)((struct pair *)space + neighbour_limit()) + sender;

	return (struct queue){ .slots = (char *)ring->lines,
			       .consumed = &ring->consumed,
			       .slot_size = sizeof(*ring->lines),
			       .depth = RING_LINES };
}

static struct queue pair_queue(struct pair *pair, bool upwards)
{
	return (struct queue){ .slots = (char *)pair->slots[upwards],
			       .consumed = &pair->consumed[upwards],
			       .slot_size = sizeof(**pair->slots),
			       .depth = PAIR_SLOTS };
}

void gexi_mailbox_init(size_t auxiliary_offset)
{
	static struct gexi_mailbox *mailboxes;
	char *mine = gexi_auxiliary_pointer(gasneti_mynode) + auxiliary_offset;
	gex_Rank_t *neighbours = gexi_allocate(gasneti_nodes, sizeof(*neighbours));
	gex_Rank_t count = 0, me = 0;

	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		if (gexi_is_neighbour(rank)) {
			neighbours[count++] = rank;
			me += rank < gasneti_mynode;
		}
	count = me < MAX_NEIGHBOURS ? MIN(count, MAX_NEIGHBOURS) : 0;
	gexi_mailboxes = gexi_allocate(gasneti_nodes, sizeof(*gexi_mailboxes));
	mailboxes = gexi_allocate(count + 1, sizeof(*mailboxes));
	for (gex_Rank_t i = 0; i < count; i++) {
		char *theirs = gexi_auxiliary_pointer(neighbours[i]) + auxiliary_offset;
		struct pair *pair = (struct pair *)(me < i ? mine : theirs) + MAX(me, i);

		mailboxes[i] = (struct gexi_mailbox){
			.in = { ring_queue(mine, i), pair_queue(pair, i < me) },
			.out = { ring_queue(theirs, me), pair_queue(pair, me < i) },
			.held_end = { &mailboxes[i].held[BY_RING], &mailboxes[i].held[BY_PAIR] },
		};
		gexi_mailboxes[neighbours[i]] = &mailboxes[i];
	}
	free(neighbours);
}

static enum way way_of(struct gexi_envelope envelope)
{
	return envelope.answered && envelope.size <= WORD ? BY_PAIR : BY_RING;
}

static uint32_t team_of(const struct label *label)
{
	return label->team[0] | label->team[1] << 8 | label->team[2] << 16;
}

static struct label *next_slot(const struct queue *queue)
{
	return (struct label *)(queue->slots +
				(queue->count & (queue->depth - 1)) * queue->slot_size);
}

static void copy_payload(void *to, const void *from, size_t size)
{
	if (size == WORD)
		memcpy(to, from, WORD);
	else if (size)
		memcpy(to, from, size);
}

/*
 * A store to a pair's line takes it from the neighbour, so a receiver reports what it has consumed
 * only as it sends, or before it waits.
 */
static void report_consumed(struct queue *queue)
{
	if (queue->known_consumed != queue->count)
		atomic_store_explicit(queue->consumed, queue->known_consumed = queue->count,
				      memory_order_release);
}

static bool has_room(struct queue *queue)
{
	if ((uint8_t)(queue->count - queue->known_consumed) < queue->depth)
		return true;
	/* Pairs with the store in report_consumed(): the receiver has finished with those slots. */
	queue->known_consumed = atomic_load_explicit(queue->consumed, memory_order_acquire);
	return (uint8_t)(queue->count - queue->known_consumed) < queue->depth;
}

bool gexi_mailbox_send(struct gexi_mailbox *mailbox, struct gexi_envelope envelope,
		       const void *data)
{
	struct queue *queue = &mailbox->out[way_of(envelope)];
	struct label *label = next_slot(queue);

	if (!has_room(queue))
		return false;
	if (queue == &mailbox->out[BY_PAIR])
		report_consumed(&mailbox->in[BY_PAIR]);
	label->size = envelope.size;
	label->check = envelope.check;
	for (size_t i = 0; i < sizeof(label->team); i++)
		label->team[i] = envelope.team >> 8 * i;
	copy_payload(label + 1, data, envelope.size);
	/* Pairs with the load in next_letter(). It is also a barrier's release. */
	__atomic_store_n(&label->sequence, ++queue->count, __ATOMIC_RELEASE);
	return true;
}

static const struct label *next_letter(const struct queue *queue, unsigned int spins)
{
	const struct label *label = next_slot(queue);
	uint8_t awaited = queue->count + 1;

	while (__atomic_load_n(&label->sequence, __ATOMIC_ACQUIRE) != awaited)
		if (!spins--)
			return NULL;
	return label;
}

static void open_letter(const struct label *label, struct gexi_envelope envelope, void *data)
{
	if (gexi_unlikely(label->size != envelope.size))
		gexi_fatal("collective", "the members' calls differ: %u bytes came, not %u",
			   label->size, envelope.size);
	if (gexi_unlikely(label->check != envelope.check))
		gexi_fatal("collective", "the members' calls differ in kind, root or size, at or "
					 "before this one");
	copy_payload(data, label + 1, envelope.size);
}

static void hold(struct gexi_mailbox *mailbox, enum way way, const struct label *label)
{
	struct held_letter *held = gexi_allocate(1, sizeof(*held));

	held->label = *label;
	copy_payload(held->payload, label + 1, label->size);
	*mailbox->held_end[way] = held;
	mailbox->held_end[way] = &held->next;
}

static bool receive_held(struct gexi_mailbox *mailbox, struct gexi_envelope envelope, void *data)
{
	enum way way = way_of(envelope);

	for (struct held_letter **link = &mailbox->held[way]; *link; link = &(*link)->next) {
		struct held_letter *held = *link;

		if (team_of(&held->label) != envelope.team)
			continue;
		open_letter(&held->label, envelope, data);
		*link = held->next;
		if (!*link)
			mailbox->held_end[way] = link;
		free(held);
		return true;
	}
	return false;
}

bool gexi_mailbox_receive(struct gexi_mailbox *mailbox, struct gexi_envelope envelope, void *data,
			  unsigned int spins)
{
	enum way way = way_of(envelope);
	struct queue *queue = &mailbox->in[way];

	if (gexi_unlikely(mailbox->held[way]) && receive_held(mailbox, envelope, data))
		return true;
	for (;;) {
		report_consumed(queue);

		const struct label *label = next_letter(queue, spins);

		if (!label)
			return false;
		if (gexi_likely(team_of(label) == envelope.team)) {
			open_letter(label, envelope, data);
			queue->count++;
			if (way == BY_RING)
				report_consumed(queue);
			return true;
		}
		hold(mailbox, way, label);
		queue->count++;
	}
}
