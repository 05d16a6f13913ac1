/*
 * Counts what collectives cost as teams grow, by playing the library's own plans for all members
 * against one another. Steps are the longest chain of messages.
 *
 *	collective-counts RANKS...
 */
#include "plan/plan.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_RANKS 1000000
#define NOBODY UINT32_MAX

struct message {
	uint32_t source;
	unsigned int step;
	struct message *next;
};

struct member {
	struct weft_plan plan;
	size_t position, settled;
	unsigned int step, sent;
	struct message *messages; /* oldest first */
};

static const struct row {
	const char *name;
	enum weft_collective_kind kind;
	size_t bytes;
} rows[] = {
	{ "barrier", WEFT_REDUCE_TO_ALL, 0 },
	{ "broadcast-8", WEFT_BROADCAST, 8 },
	{ "reduce-one-8", WEFT_REDUCE_TO_ONE, 8 },
	{ "reduce-all-8", WEFT_REDUCE_TO_ALL, 8 },
	{ "broadcast-4K", WEFT_BROADCAST, 4096 },
	{ "reduce-all-4K", WEFT_REDUCE_TO_ALL, 4096 },
	{ "broadcast-1M", WEFT_BROADCAST, 1 << 20 },
	{ "reduce-all-1M", WEFT_REDUCE_TO_ALL, 1 << 20 },
};

static void *allocated(void *memory)
{
	if (!memory)
		errx(1, "out of memory");
	return memory;
}

/* Where the oldest message from `source` is; with NOBODY, the end of the list. */
static struct message **find(struct member *member, uint32_t source)
{
	struct message **link = &member->messages;

	while (*link && (*link)->source != source)
		link = &(*link)->next;
	return link;
}

/* Takes the messages of the receives so far, and returns whether all have come. */
static bool settle(struct member *member)
{
	for (; member->settled < member->position; member->settled++) {
		const struct weft_plan_action *action = &member->plan.actions[member->settled];

		if (action->kind != WEFT_DO_RECEIVE)
			continue;

		struct message **link = find(member, action->peer), *message = *link;

		if (!message)
			return false;
		member->step = weft_max(member->step, message->step);
		*link = message->next;
		free(message);
	}
	return true;
}

/* Returns whether the member got any further. */
static bool play(struct member *members, uint32_t rank)
{
	struct member *member = &members[rank];
	size_t start = member->position;

	for (; member->position < member->plan.length; member->position++) {
		const struct weft_plan_action *action = &member->plan.actions[member->position];

		if (action->kind == WEFT_DO_WAIT && !settle(member))
			break;
		if (action->kind == WEFT_DO_SEND) {
			struct message *message = allocated(calloc(1, sizeof(*message)));

			*message = (struct message){ rank, member->step + 1, NULL };
			*find(&members[action->peer], NOBODY) = message;
			member->sent++;
		}
	}
	return member->position != start;
}

static void count(const struct row *row, uint32_t size)
{
	static char source[1 << 20], target[1 << 20];
	const struct weft_collective call = { .kind = row->kind,
					      .target = target,
					      .source = source,
					      .count = row->bytes / 8,
					      .element_size = 8 };
	struct member *members = allocated(calloc(size, sizeof(*members)));
	unsigned int steps = 0, sent = 0;
	bool moved = true;
	char cell[32];

	for (uint32_t rank = 0; rank < size; rank++) {
		struct weft_plan *plan = &members[rank].plan;

		if (!weft_plan_build(plan, &call,
				     (struct weft_member){ .rank = rank, .size = size }))
			errx(1, "out of memory");
		free(plan->scratch);
		plan->scratch = NULL;
	}
	while (moved) {
		moved = false;
		for (uint32_t rank = 0; rank < size; rank++)
			moved |= play(members, rank);
	}
	for (struct member *member = members; member < members + size; member++) {
		if (member->position < member->plan.length || member->messages)
			errx(1, "%s does not complete with %u ranks", row->name, size);
		steps = weft_max(steps, member->step);
		sent = weft_max(sent, member->sent);
		weft_plan_free(&member->plan);
	}
	free(members);
	snprintf(cell, sizeof(cell), "%u/%u", steps, sent);
	printf("%10s", cell);
}

static uint32_t size_in(const char *text)
{
	char *end;
	long size = strtol(text, &end, 10);

	if (size >= 1 && size <= MOST_RANKS && !*end)
		return size;
	fprintf(stderr, "usage: collective-counts RANKS..., each from 1 to %d\n", MOST_RANKS);
	exit(2);
}

int main(int argc, char **argv)
{
	size_in(argc > 1 ? argv[1] : "");
	printf("%-17s", "steps/most sent");
	for (int i = 1; i < argc; i++)
		printf("%10u", size_in(argv[i]));
	for (size_t row = 0; row < sizeof(rows) / sizeof(*rows); row++) {
		printf("\n%-17s", rows[row].name);
		for (int i = 1; i < argc; i++)
			count(&rows[row], size_in(argv[i]));
	}
	printf("\n");
	return 0;
}
