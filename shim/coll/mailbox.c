/* Rings of cache lines between neighbours, shared by all teams. */
#include "coll/mailbox.h"

#include <stdalign.h>

#define RING_LINES 32
#define MAX_NEIGHBOURS 1024 /* any more use the provider's messages */

struct letter {
	uint32_t team : 24;
	uint32_t size : 8;
	unsigned char payload[GEXI_MAILBOX_PAYLOAD];
};

struct line {
	alignas(64) _Atomic uint32_t sequence; /* of the letter, from 1; stored last */
	struct letter letter;
};

_Static_assert(sizeof(struct line) == 64, "a letter is one cache line");

struct ring {
	struct line lines[RING_LINES];
	alignas(128) _Atomic uint32_t consumed;
};

/* A letter that was in the way of another team's. */
struct held_letter {
	struct letter letter;
	struct held_letter *next;
};

struct gexi_mailbox {
	struct ring *in, *out;
	uint32_t sent;
	uint32_t known_consumed; /* of `out` */
	uint32_t received;
	struct held_letter *held, **held_end;
};

struct gexi_mailbox **gexi_mailboxes;

size_t gexi_mailbox_space(void)
{
	return MIN(gasneti_nodes, MAX_NEIGHBOURS) * sizeof(struct ring);
}

void gexi_mailbox_init(size_t auxiliary_offset)
{
	static struct gexi_mailbox *mailboxes;
	gex_RankInfo_t *neighbours;
	gex_Rank_t count, me;

	gex_System_QueryNbrhdInfo(&neighbours, &count, &me);
	count = me < MAX_NEIGHBOURS ? MIN(count, MAX_NEIGHBOURS) : 0;
	gexi_mailboxes = gexi_allocate(gasneti_nodes, sizeof(*gexi_mailboxes));
	mailboxes = gexi_allocate(count + 1, sizeof(*mailboxes));
	for (gex_Rank_t i = 0; i < count; i++) {
		gex_Rank_t jobrank = neighbours[i].gex_jobrank;
		struct ring *mine =
			(void *)(gexi_auxiliary_pointer(gasneti_mynode) + auxiliary_offset);
		struct ring *theirs = (void *)(gexi_auxiliary_pointer(jobrank) + auxiliary_offset);

		mailboxes[i].in = &mine[i];
		mailboxes[i].out = &theirs[me];
		mailboxes[i].held_end = &mailboxes[i].held;
		gexi_mailboxes[jobrank] = &mailboxes[i];
	}
}

static void copy_payload(void *to, const void *from, size_t size)
{
	if (size == 8)
		memcpy(to, from, 8);
	else if (size)
		memcpy(to, from, size);
}

static bool has_room(struct gexi_mailbox *mailbox)
{
	if (gexi_likely(mailbox->sent - mailbox->known_consumed < RING_LINES))
		return true;
	/* Pairs with the store in consume(): the receiver has finished with those lines. */
	mailbox->known_consumed =
		atomic_load_explicit(&mailbox->out->consumed, memory_order_acquire);
	return mailbox->sent - mailbox->known_consumed < RING_LINES;
}

bool gexi_mailbox_send(struct gexi_mailbox *mailbox, uint32_t team, const void *data, size_t size)
{
	struct line *line = &mailbox->out->lines[mailbox->sent % RING_LINES];

	if (!has_room(mailbox))
		return false;
	line->letter.team = team;
	line->letter.size = size;
	copy_payload(line->letter.payload, data, size);
	/* Pairs with the load in next_letter(). It is also a barrier's release. */
	atomic_store_explicit(&line->sequence, ++mailbox->sent, memory_order_release);
	return true;
}

static const struct letter *next_letter(const struct gexi_mailbox *mailbox)
{
	struct line *line = &mailbox->in->lines[mailbox->received % RING_LINES];

	if (atomic_load_explicit(&line->sequence, memory_order_acquire) != mailbox->received + 1)
		return NULL;
	return &line->letter;
}

static void consume(struct gexi_mailbox *mailbox)
{
	atomic_store_explicit(&mailbox->in->consumed, ++mailbox->received, memory_order_release);
}

static void open_letter(const struct letter *letter, void *data, size_t size)
{
	if (gexi_unlikely(letter->size != size))
		gexi_fatal("collective", "the members' calls differ: %u bytes came, not %zu",
			   (unsigned int)letter->size, size);
	copy_payload(data, letter->payload, size);
}

static void hold(struct gexi_mailbox *mailbox, const struct letter *letter)
{
	struct held_letter *held = gexi_allocate(1, sizeof(*held));

	held->letter = *letter;
	*mailbox->held_end = held;
	mailbox->held_end = &held->next;
}

static bool receive_held(struct gexi_mailbox *mailbox, uint32_t team, void *data, size_t size)
{
	for (struct held_letter **link = &mailbox->held; *link; link = &(*link)->next) {
		struct held_letter *held = *link;

		if (held->letter.team != team)
			continue;
		open_letter(&held->letter, data, size);
		*link = held->next;
		if (!*link)
			mailbox->held_end = link;
		free(held);
		return true;
	}
	return false;
}

bool gexi_mailbox_receive(struct gexi_mailbox *mailbox, uint32_t team, void *data, size_t size,
			  unsigned int spins)
{
	if (gexi_unlikely(mailbox->held) && receive_held(mailbox, team, data, size))
		return true;
	while (spins && !next_letter(mailbox))
		spins--;
	for (const struct letter *letter; (letter = next_letter(mailbox)); consume(mailbox)) {
		if (gexi_likely(letter->team == team)) {
			open_letter(letter, data, size);
			consume(mailbox);
			return true;
		}
		hold(mailbox, letter);
	}
	return false;
}
