/*
 * Counts what collectives cost as teams grow, by playing the library's own plans for all members
 * against one another. Steps are the longest chain of messages.
 *
 *	collective-counts RANKS...
 */
#include "coll/collective.h"

#define MOST_RANKS 1000000

struct letter {
	gex_Rank_t source;
	unsigned int step;
	struct letter *next;
};

struct member {
	struct gexi_plan plan;
	size_t position, settled;
	unsigned int step, sent;
	struct letter *letters; /* oldest first */
};

static const struct row {
	const char *name;
	enum gexi_collective_kind kind;
	size_t bytes;
} rows[] = {
	{ "barrier", GEXI_REDUCE_TO_ALL, 0 },
	{ "broadcast-8", GEXI_BROADCAST, 8 },
	{ "reduce-one-8", GEXI_REDUCE_TO_ONE, 8 },
	{ "reduce-all-8", GEXI_REDUCE_TO_ALL, 8 },
	{ "broadcast-4K", GEXI_BROADCAST, 4096 },
	{ "reduce-all-4K", GEXI_REDUCE_TO_ALL, 4096 },
	{ "broadcast-1M", GEXI_BROADCAST, 1 << 20 },
	{ "reduce-all-1M", GEXI_REDUCE_TO_ALL, 1 << 20 },
};

/* Where the oldest letter from `source` is; with GEX_RANK_INVALID, the end of the list. */
static struct letter **find(struct member *member, gex_Rank_t source)
{
	struct letter **link = &member->letters;

	while (*link && (*link)->source != source)
		link = &(*link)->next;
	return link;
}

/* Takes the letters of the receives so far, and returns whether all have come. */
static bool settle(struct member *member)
{
	for (; member->settled < member->position; member->settled++) {
		const struct gexi_action *action = &member->plan.actions[member->settled];

		if (action->kind != GEXI_RECEIVE)
			continue;

		struct letter **link = find(member, action->peer), *letter = *link;

		if (!letter)
			return false;
		member->step = MAX(member->step, letter->step);
		*link = letter->next;
		free(letter);
	}
	return true;
}

/* Returns whether the member got any further. */
static bool play(struct member *members, gex_Rank_t rank)
{
	struct member *member = &members[rank];
	size_t start = member->position;

	for (; member->position < member->plan.length; member->position++) {
		const struct gexi_action *action = &member->plan.actions[member->position];

		if (action->kind == GEXI_SETTLE && !settle(member))
			break;
		if (action->kind == GEXI_SEND) {
			struct letter *letter = gexi_allocate(1, sizeof(*letter));

			*letter = (struct letter){ rank, member->step + 1, NULL };
			*find(&members[action->peer], GEX_RANK_INVALID) = letter;
			member->sent++;
		}
	}
	return member->position != start;
}

static void count(const struct row *row, gex_Rank_t size)
{
	static char source[1 << 20], target[1 << 20];
	const struct gexi_collective_call call = { .kind = row->kind,
						   .target = target,
						   .source = source,
						   .count = row->bytes / 8,
						   .element_size = 8 };
	struct member *members = gexi_allocate(size, sizeof(*members));
	unsigned int steps = 0, sent = 0;
	bool moved = true;
	char cell[32];

	for (gex_Rank_t rank = 0; rank < size; rank++) {
		struct gexi_plan *plan = &members[rank].plan;

		gexi_plan_build(plan, &call, false,
				(struct gexi_position){ .rank = rank, .size = size });
		free(plan->scratch);
		plan->scratch = NULL;
	}
	while (moved) {
		moved = false;
		for (gex_Rank_t rank = 0; rank < size; rank++)
			moved |= play(members, rank);
	}
	for (struct member *member = members; member < members + size; member++) {
		if (member->position < member->plan.length || member->letters)
			gasnett_fatalerror("%s does not complete with %u ranks", row->name, size);
		steps = MAX(steps, member->step);
		sent = MAX(sent, member->sent);
		gexi_plan_free(&member->plan);
	}
	free(members);
	snprintf(cell, sizeof(cell), "%u/%u", steps, sent);
	printf("%10s", cell);
}

static gex_Rank_t size_in(const char *text)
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
