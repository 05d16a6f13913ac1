/* Makes and destroys teams. */
#include "coll/coll.h"

#define SCRATCH_QUERY (GEX_FLAG_TM_SCRATCH_SIZE_MIN | GEX_FLAG_TM_SCRATCH_SIZE_RECOMMENDED)
#define TOKEN_SCRATCH_SIZE 64 /* clients may not pass a size of 0 */
#define NO_COLOR (-1)

/* One allocation holds a team, and after it the members' job ranks and ids. */
struct team {
	struct gexi_team tm;
	struct gexi_collectives collectives;
	uint32_t tables[];
};

struct spare_id {
	uint32_t id;
	struct spare_id *next;
};

struct ballot {
	int color, key;
	uint32_t id;
};

gex_TM_t gexi_barrier_team;

static struct spare_id *spare_ids;

uint32_t gexi_team_id_take(void)
{
	static uint32_t unused;

	gexi_lock();
	struct spare_id *spare = spare_ids;
	uint32_t id = spare ? spare->id : unused++;

	if (spare)
		spare_ids = spare->next;
	gexi_unlock();
	free(spare);
	if (id >> GEXI_TEAM_ID_BITS)
		gexi_fatal("team", "a rank can be in %u teams at most", 1U << GEXI_TEAM_ID_BITS);
	return id;
}

/* Needs the lock. */
static void return_id(uint32_t id)
{
	struct spare_id *spare = gexi_allocate(1, sizeof(*spare));

	*spare = (struct spare_id){ id, spare_ids };
	spare_ids = spare;
}

static void attach(gex_TM_t tm, struct gexi_collectives *collectives, uint32_t id, uint64_t lineage)
{
	gexi_lock();
	gexi_history_open(&collectives->history, lineage);
	gexi_unlock();
	collectives->tm = tm;
	collectives->id = id;
	collectives->plan = collectives->plans;
	collectives->all_mapped = gexi_is_one_neighbourhood(tm);
	collectives->transfers = gexi_event_create();
	tm->collectives = collectives;
}

void gexi_teams_init(void)
{
	static struct gexi_collectives of_job, of_barrier;
	static struct gexi_team barrier_team;

	if (gasneti_nodes >> GEXI_JOBRANK_BITS)
		gexi_fatal("gex_Client_Init", "a job can have %u ranks at most",
			   (1U << GEXI_JOBRANK_BITS) - 1);
	barrier_team = *gexi_job.team;
	gexi_barrier_team = &barrier_team;
	attach(gexi_job.team, &of_job, gexi_team_id_take(), gexi_mix(0, 0));
	attach(gexi_barrier_team, &of_barrier, gexi_team_id_take(), gexi_mix(1, 0));
	gexi_histories_init();
}

gex_TM_t gexi_team_create(gex_TM_t parent, const gex_Rank_t *members, gex_Rank_t size,
			  const uint32_t *ids, gex_Flags_t flags)
{
	struct gexi_history *history = &parent->collectives->history;
	uint64_t lineage = gexi_mix(history->lineage, ++history->offspring);

	if (!members)
		return GEX_TM_INVALID;

	struct team *team = gexi_allocate(1, sizeof(*team) + 2 * sizeof(uint32_t) * size);
	uint32_t *jobranks = team->tables, *member_ids = team->tables + size;

	team->tm = *gexi_job.team;
	team->tm.size = size;
	team->tm.jobranks = jobranks;
	team->tm.flags = flags;
	team->tm.client_data = NULL;
	for (gex_Rank_t rank = 0; rank < size; rank++) {
		jobranks[rank] = gexi_jobrank(parent, members[rank]);
		member_ids[rank] = ids[members[rank]];
		if (members[rank] == parent->rank)
			team->tm.rank = rank;
	}
	team->collectives.ids = member_ids;
	attach(&team->tm, &team->collectives, ids[parent->rank], lineage);
	return &team->tm;
}

static int compare_keys(const void *left, const void *right, void *context)
{
	const struct ballot *ballots = context;
	gex_Rank_t a = *(const gex_Rank_t *)left, b = *(const gex_Rank_t *)right;

	if (ballots[a].key != ballots[b].key)
		return ballots[a].key < ballots[b].key ? -1 : 1;
	return (a > b) - (a < b);
}

size_t gex_TM_Split(gex_TM_t *team_p, gex_TM_t parent, int color, int key, void *scratch,
		    size_t scratch_size, gex_Flags_t flags)
{
	gexi_check_team(__func__, parent);
	if (flags & SCRATCH_QUERY)
		return team_p ? TOKEN_SCRATCH_SIZE : 0;
	if (team_p && color < 0)
		gexi_fatal(__func__, "color %d is negative", color);

	struct ballot own = { team_p ? color : NO_COLOR, key, team_p ? gexi_team_id_take() : 0 };
	struct ballot *ballots = gexi_allocate(parent->size, sizeof(*ballots));
	gex_Rank_t *members = gexi_allocate(parent->size, sizeof(*members)), size = 0;
	uint32_t *ids = gexi_allocate(parent->size, sizeof(*ids));

	gexi_allgather(parent, &own, ballots, sizeof(own));
	for (gex_Rank_t rank = 0; rank < parent->size; rank++) {
		ids[rank] = ballots[rank].id;
		if (ballots[rank].color == color)
			members[size++] = rank;
	}
	qsort_r(members, size, sizeof(*members), compare_keys, ballots);

	gex_TM_t tm = gexi_team_create(parent, team_p ? members : NULL, size, ids, flags);

	if (team_p) {
		*team_p = tm;
		if (!(flags & GEX_FLAG_TM_NO_SCRATCH))
			tm->collectives->client_scratch = (gex_Memvec_t){ scratch, scratch_size };
	}
	free(ids);
	free(members);
	free(ballots);
	return 0;
}

/* Turns locations into ranks of `parent`. Returns whether the caller is among them. */
static bool find_members(gex_TM_t parent, const gex_EP_Location_t *locations, size_t count,
			 gex_Flags_t flags, gex_Rank_t *members)
{
	const char *call = "gex_TM_Create";
	bool *listed = gexi_allocate(parent->size, sizeof(*listed));

	for (size_t i = 0; i < count; i++) {
		gex_Rank_t rank = locations[i].gex_rank;

		if (flags & GEX_FLAG_RANK_IS_JOBRANK)
			rank = gex_TM_TranslateJobrankToRank(parent, rank);
		if (rank >= parent->size)
			gexi_fatal(call, "rank %u is not in the parent team",
				   locations[i].gex_rank);
		if (listed[rank])
			gexi_fatal(call, "rank %u is listed twice", locations[i].gex_rank);
		if (locations[i].gex_ep_index)
			gexi_fatal(call, "endpoint %u is not primordial, so it cannot join a team",
				   locations[i].gex_ep_index);
		listed[rank] = true;
		members[i] = rank;
	}

	bool joins = listed[parent->rank];

	free(listed);
	return joins;
}

static void keep_scratch(gex_TM_t tm, const gex_Addr_t *addresses, size_t size, gex_Flags_t flags)
{
	if (flags & GEX_FLAG_TM_NO_SCRATCH || !addresses)
		return;

	uintptr_t address = (uintptr_t)addresses[flags & GEX_FLAG_TM_GLOBAL_SCRATCH ? tm->rank : 0];

	if (flags & GEX_FLAG_SCRATCH_SEG_OFFSET)
		address += tm->segments[gasneti_mynode].base;
	tm->collectives->client_scratch = (gex_Memvec_t){ (void *)address, size };
}

size_t gex_TM_Create(gex_TM_t *teams, size_t team_count, gex_TM_t parent,
		     gex_EP_Location_t *members, size_t member_count, gex_Addr_t *scratches,
		     size_t scratch_size, gex_Flags_t flags)
{
	gexi_check_team(__func__, parent);
	if (flags & SCRATCH_QUERY)
		return member_count ? TOKEN_SCRATCH_SIZE : 0;

	gex_Rank_t *ranks = gexi_allocate(parent->size, sizeof(*ranks));
	uint32_t *ids = gexi_allocate(parent->size, sizeof(*ids));
	bool joins = find_members(parent, members, member_count, flags, ranks);
	uint32_t id = joins ? gexi_team_id_take() : 0;

	if (member_count && team_count != joins)
		gexi_fatal(__func__, "num_new_tms is %zu, but this process has %d of the members",
			   team_count, joins);
	gexi_allgather(parent, &id, ids, sizeof(id));

	gex_TM_t tm = gexi_team_create(parent, joins ? ranks : NULL, member_count, ids, flags);

	if (joins) {
		teams[0] = tm;
		keep_scratch(tm, scratches, scratch_size, flags);
	}
	free(ids);
	free(ranks);
	return 0;
}

int gex_TM_Destroy(gex_TM_t tm, gex_Memvec_t *scratch_p, gex_Flags_t flags)
{
	gexi_check_team(__func__, tm);
	if (tm == gexi_job.team)
		gexi_fatal(__func__, "the primordial team cannot be destroyed");

	struct gexi_collectives *team = tm->collectives;
	bool gives_scratch = scratch_p && team->client_scratch.gex_len;

	if (gives_scratch)
		*scratch_p = team->client_scratch;
	if (gives_scratch && (flags & GEX_FLAG_SCRATCH_SEG_OFFSET))
		scratch_p->gex_addr = (void *)((uintptr_t)scratch_p->gex_addr -
					       tm->segments[gasneti_mynode].base);
	/* The thread that completed the last one may still be in its step. */
	gexi_lock();
	if (team->event)
		gexi_fatal(__func__, "a collective of the team has not completed");
	gexi_unlock();
	/* A member that is still in a collective may need this one's history. */
	if (!(flags & GEX_FLAG_GLOBALLY_QUIESCED))
		gexi_event_finish(gex_Coll_BarrierNB(tm, 0));
	gexi_lock();
	gexi_history_close(&team->history);
	/* A broken team leaves messages behind, which its id must never match again. */
	if (!gexi_team_is_broken(team))
		return_id(team->id);
	if (gexi_event_is_complete(team->transfers))
		gexi_event_destroy(team->transfers);
	gexi_unlock();
	weft_plan_free(&team->plans[0].steps);
	weft_plan_free(&team->plans[1].steps);
	free(tm);
	return gives_scratch;
}
