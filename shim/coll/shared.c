/*
 * What each of a rank's first few teams has in its auxiliary segment: a broadcast buffer, and a
 * duplex line for each neighbour. Such a line carries a word each way, so the cache miss that
 * brings a rank its neighbour's word also lets it write its own.
 */
#include "coll/coll.h"

#define TEAMS 8

/*
 * A reduction to all sends at most one message each way between two members. One that starts it has
 * finished the last, in which all took part, so the word before that has been read.
 */
struct duplex_line {
	_Alignas(128) struct word {
		_Atomic uint64_t stamp;
		char bytes[GEXI_DUPLEX_BYTES];
	} words[2][2]; /* by direction, and by the parity of the call */
};

static size_t team_space(void)
{
	return WEFT_BROADCAST_BUFFER_SIZE +
	       MIN(gasneti_nodes, GEXI_MOST_NEIGHBOURS) * sizeof(struct duplex_line);
}

size_t gexi_team_areas_space(void)
{
	return TEAMS * team_space();
}

char *gexi_broadcast_buffer(gex_Rank_t neighbour, uint32_t id)
{
	return id < TEAMS ? gexi_area(neighbour, GEXI_AREA_TEAMS) + id * team_space() : NULL;
}

/* With one id at both ends, neither can be in the next team to have it while the other is not. */
bool gexi_has_duplex_line(const struct gexi_collectives *team, gex_Rank_t rank)
{
	return team->id < TEAMS && gexi_member_id(team, rank) == team->id;
}

bool gexi_duplex_move(const struct gexi_collectives *team, gex_Rank_t peer,
		      const struct weft_plan_action *action, unsigned int spins)
{
	bool sends = action->kind == WEFT_DO_SEND;
	struct duplex_line *lines =
		(void *)(gexi_broadcast_buffer(MIN(peer, gasneti_mynode), team->id) +
			 WEFT_BROADCAST_BUFFER_SIZE);
	struct word *word =
		&lines[gexi_job.indices[MAX(peer, gasneti_mynode)]]
			 .words[sends == (peer > gasneti_mynode)][team->duplex_calls % 2];
	/* Words of an earlier team, or of a call that differs, have other stamps. */
	uint64_t stamp =
		team->history.lineage + ((uint64_t)team->history.digest << 32 | team->duplex_calls);

	if (sends) {
		if (action->size)
			gexi_copy(word->bytes, action->from, action->size);
		/* Pairs with the load below. It is also a barrier's release. */
		weft_store_release(&word->stamp, stamp);
		return true;
	}
	while (weft_load_acquire(&word->stamp) != stamp)
		if (!spins--)
			return false;
	if (action->size)
		gexi_copy(action->to, word->bytes, action->size);
	return true;
}
