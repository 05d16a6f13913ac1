/*
 * A two-dimensional stencil that outlives a rank. Every few steps each rank saves its rows, here
 * and at the next rank. One rank kills itself; the others form a team, share out the rows of the
 * last checkpoint, and go on.
 */
#include "example.h"

#include <gasnet_weft.h>
#include <signal.h>

#define EDGE 128
#define STEPS 200
#define INTERVAL 20

/* Rows have the same place at every rank, which fills in only those that it needs. */
typedef double grid[EDGE + 2][EDGE + 2];

struct segment {
	grid current[2]; /* even and odd steps */
	grid saved[2];   /* in turn, so that a death during one checkpoint leaves the other whole */
};

static void **segments;

static struct segment *segment_of(gex_TM_t tm, int member)
{
	return segments[gex_TM_TranslateRankToJobrank(tm, member)];
}

static int first_row(int member, int members)
{
	return 1 + share_start(EDGE, member, members);
}

static bool succeeds(gex_Event_t event)
{
	return gexw_EventWait(event, GEXW_BLOCK) == GEXW_OK;
}

static bool put_rows(int member, void *target, void *source, int count)
{
	return succeeds(gex_RMA_PutNB(team, member, target, source,
				      count * sizeof(double[EDGE + 2]), GEX_EVENT_DEFER, 0));
}

static void initialise(grid values)
{
	for (int y = 1; y <= EDGE; y++)
		for (int x = 1; x <= EDGE; x++)
			values[y][x] = (x * 31 + y * y * 17) % 101;
}

static void relax(grid new, grid old, int top, int end)
{
	for (int y = top; y < end; y++)
		for (int x = 1; x <= EDGE; x++)
			new[y][x] =
				(old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1]) / 4;
}

/* Goes on from `*saved_step` to the end and returns true, or returns false if a rank dies. */
static bool run(int32_t *saved_step, int fatal_step)
{
	struct segment *mine = segment_of(team, rank);
	int top = first_row(rank, ranks), end = first_row(rank + 1, ranks);
	int above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;

	for (int step = *saved_step + 1; step <= STEPS; step++) {
		int now = step % 2, slot = step / INTERVAL % 2;
		bool saves = step % INTERVAL == 0, well = true;

		if (step == fatal_step)
			raise(SIGKILL);
		relax(mine->current[now], mine->current[!now], top, end);
		well &= put_rows(above, segment_of(team, above)->current[now][top],
				 mine->current[now][top], above != rank);
		well &= put_rows(below, segment_of(team, below)->current[now][end - 1],
				 mine->current[now][end - 1], below != rank);
		for (int copy = 0; saves && copy < 2; copy++) {
			int keeper = copy ? below : rank;

			well &= put_rows(keeper, segment_of(team, keeper)->saved[slot][top],
					 mine->current[now][top], end - top);
		}
		if (!well || !succeeds(gex_Coll_BarrierNB(team, 0)))
			return false;
		if (saves)
			*saved_step = step;
	}
	return true;
}

/* Forms the survivors' team, and fetches this rank's new rows from the last whole checkpoint. */
static void recover(int32_t *saved_step)
{
	gex_TM_t old = team;
	int old_ranks = ranks;

	use_team(gexw_TM_Shrink(old));
	if (ranks != old_ranks - 1)
		gasnett_fatalerror_nopos("this example survives the loss of one rank only");
	/* A checkpoint is whole if any rank has passed the barrier that follows it. */
	gex_Event_Wait(gex_Coll_ReduceToAllNB(team, saved_step, saved_step, GEX_DT_I32,
					      sizeof(*saved_step), 1, GEX_OP_MAX, NULL, NULL, 0));

	int top = MAX(first_row(rank, ranks) - 1, 1);
	int end = MIN(first_row(rank + 1, ranks) + 1, EDGE + 1);

	for (int y = top, owner = 0; y < end; y++) {
		while (first_row(owner + 1, old_ranks) <= y)
			owner++;

		bool lost = gex_TM_TranslateJobrankToRank(team, owner) == GEX_RANK_INVALID;
		int keeper = (owner + lost) % old_ranks;

		gex_RMA_GetBlocking(old, segment_of(team, rank)->current[*saved_step % 2][y],
				    keeper,
				    segment_of(old, keeper)->saved[*saved_step / INTERVAL % 2][y],
				    sizeof(double[EDGE + 2]), 0);
	}
	barrier();
	if (rank == 0)
		printf("checkpoint: a rank died; %d go on from step %d\n", ranks, *saved_step);
}

int main(int argc, char **argv)
{
	static grid alone[2];
	int32_t saved_step = 0;

	start(&argc, &argv);

	int victim = argument(argc, argv, 1, ranks / 2), fatal_step = argument(argc, argv, 2, 130);

	require(ranks >= 2 && ranks <= EDGE && victim >= 0 && victim < ranks && fatal_step >= 0,
		"checkpoint [VICTIM [STEP]], with 2 to 128 ranks; at step 0 no rank dies");
	segments = attach(sizeof(struct segment));

	struct segment *mine = segments[rank];
	double begin = seconds();

	initialise(mine->current[0]);
	initialise(mine->saved[0]);
	gexw_SurviveFailures();
	if (!run(&saved_step, rank == victim ? fatal_step : 0)) {
		recover(&saved_step);
		if (!run(&saved_step, 0))
			gasnett_fatalerror_nopos("a second rank died");
	}

	double elapsed = seconds() - begin;
	int top = first_row(rank, ranks), end = first_row(rank + 1, ranks);
	bool correct = true;

	initialise(alone[0]);
	for (int step = 1; step <= STEPS; step++)
		relax(alone[step % 2], alone[!(step % 2)], 1, EDGE + 1);
	for (int y = top; y < end; y++)
		for (int x = 1; x <= EDGE; x++)
			correct &= mine->current[STEPS % 2][y][x] == alone[STEPS % 2][y][x];
	finish("checkpoint", elapsed, correct);
}
