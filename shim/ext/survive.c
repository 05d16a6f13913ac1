/* Lets a job outlive a rank: the health vector, and the survivors' agreement on a new team. */
#include "coll/coll.h"
#include "ext/ext.h"

/* Sets the agreement's messages apart from those that abandoned collectives left behind. */
#define AGREEMENT (1U << GEXI_TEAM_ID_BITS)
#define ABSENT UINT32_MAX

static atomic_uint deaths_reported;

bool gexi_has_unreported_death(void)
{
	return weft_load_relaxed(&gexi_job.deaths) != weft_load_relaxed(&deaths_reported);
}

void gexw_SurviveFailures(void)
{
	struct gexi_lifeline own, *lifelines;

	gexi_check_team(__func__, gexi_job.team);
	if (!gexi_deaths_are_allowed()) {
		lifelines = gexi_allocate(gasneti_nodes, sizeof(own));
		gexi_lock();
		own = gexi_lifeline_listen();
		gexi_unlock();
		gexi_allgather(gexi_job.team, &own, lifelines, sizeof(own));
		gexi_survive(lifelines);
		free(lifelines);
	}
	/* No rank returns, and so none may be killed, before all are ready for it. */
	gexi_event_finish(gex_Coll_BarrierNB(gexi_job.team, 0));
}

gex_Rank_t gexw_QueryHealth(gex_TM_t tm, gexw_Health_t *health)
{
	gex_Rank_t dead = 0;

	gexi_check_team(__func__, tm);
	gasnet_AMPoll();
	gexi_find_deaths();
	/* Read first, so that a death during the loop stays unreported. */
	atomic_store(&deaths_reported, atomic_load(&gexi_job.deaths));
	for (gex_Rank_t rank = 0; rank < tm->size; rank++) {
		bool is_dead = gexi_is_dead(gexi_jobrank(tm, rank));

		dead += is_dead;
		if (health)
			health[rank] = is_dead ? GEXW_DEAD : GEXW_HEALTHY;
	}
	return dead;
}

/* Sends to the living members from rank `first` on. */
static void tell(gex_TM_t tm, gex_Rank_t first, const void *data, size_t size, gex_Event_t sends)
{
	gexi_lock();
	for (gex_Rank_t rank = first; rank < tm->size; rank++) {
		uint32_t id = gexi_member_id(tm->collectives, rank) | AGREEMENT;

		if (rank != tm->rank && !gexi_is_dead(gexi_jobrank(tm, rank)))
			gexi_send_counted(gexi_jobrank(tm, rank), gexi_team_tag(id, gasneti_mynode),
					  data, size, true, sends);
	}
	gexi_unlock();
}

/* Returns true once `data` holds the message of `rank`, or false once that rank is dead. */
static bool hear(gex_TM_t tm, gex_Rank_t rank, void *data, size_t size)
{
	gex_Rank_t jobrank = gexi_jobrank(tm, rank);

	if (gexi_is_dead(jobrank))
		return false;

	gex_Event_t event = gexi_event_create();

	gexi_lock();
	gexi_receive_counted(jobrank, gexi_team_tag(tm->collectives->id | AGREEMENT, jobrank), data,
			     size, 0, event);
	gexi_unlock();
	GASNET_BLOCKUNTIL(gexi_is_dead(jobrank) ||
			  (gexi_event_is_complete(event) && !gexi_event_has_failed(event)));
	gexi_lock();
	gexi_cancel_receives(event);
	gexi_unlock();
	gexi_event_finish(event);
	return !gexi_is_dead(jobrank);
}

/*
 * Each member tells all its id for the new team, and so comes to a table of ids. Then, in rank
 * order, each adopts the tables of those before it and tells its own to those after it. Nobody
 * skips a living rank, so all survivors end with the table of the first survivor, and every table
 * holds all survivors.
 */
static void agree_on_ids(gex_TM_t tm, uint32_t *ids)
{
	size_t size = tm->size * sizeof(*ids);
	uint32_t *heard = gexi_allocate(1, size);
	gex_Event_t sends = gexi_event_create();

	ids[tm->rank] = gexi_team_id_take();
	tell(tm, 0, &ids[tm->rank], sizeof(*ids), sends);
	for (gex_Rank_t rank = 0; rank < tm->size; rank++)
		if (rank != tm->rank && !hear(tm, rank, &ids[rank], sizeof(*ids)))
			ids[rank] = ABSENT;
	for (gex_Rank_t rank = 0; rank < tm->rank; rank++)
		if (hear(tm, rank, heard, size))
			memcpy(ids, heard, size);
	tell(tm, tm->rank + 1, ids, size, sends);
	gexi_event_finish(sends);
	free(heard);
}

gex_TM_t gexw_TM_Shrink(gex_TM_t tm)
{
	gexi_check_team(__func__, tm);

	uint32_t *ids = gexi_allocate(tm->size, sizeof(*ids));
	gex_Rank_t *members = gexi_allocate(tm->size, sizeof(*members)), size = 0;

	agree_on_ids(tm, ids);
	for (gex_Rank_t rank = 0; rank < tm->size; rank++)
		if (ids[rank] != ABSENT)
			members[size++] = rank;

	gex_TM_t survivors = gexi_team_create(tm, members, size, ids, GEX_FLAG_TM_NO_SCRATCH);

	free(members);
	free(ids);
	return survivors;
}
