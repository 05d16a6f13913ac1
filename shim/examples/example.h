/* What the examples share: start-up, arguments, and the closing report. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <gasnetex.h>

#include <gasnet_coll.h>
#include <gasnet_tools.h>
#include <stdbool.h>

static gex_EP_t endpoint;
static gex_TM_t team;
static int rank, ranks;

static inline void use_team(gex_TM_t chosen)
{
	team = chosen;
	rank = gex_TM_QueryRank(team);
	ranks = gex_TM_QuerySize(team);
}

static inline void start(int *argc, char ***argv)
{
	gex_Client_t client;

	if (gex_Client_Init(&client, &endpoint, &team, "EXAMPLE", argc, argv, 0) != GASNET_OK)
		exit(1);
	use_team(team);
}

static inline void barrier(void)
{
	gex_Event_Wait(gex_Coll_BarrierNB(team, 0));
}

/* All ranks call this with the same condition. */
static inline void require(bool condition, const char *usage)
{
	if (condition)
		return;
	if (rank == 0)
		fprintf(stderr, "usage: %s\n", usage);
	barrier();
	gasnet_exit(2);
}

/* Gives -1 for what is not a count. */
static inline int argument(int argc, char **argv, int index, int fallback)
{
	char *end;

	if (index >= argc)
		return fallback;

	long value = strtol(argv[index], &end, 10);

	return end == argv[index] || *end || value < 0 || value > INT_MAX ? -1 : (int)value;
}

static inline void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		gasnett_fatalerror("out of memory");
	return memory;
}

/* Attaches a segment of zeros. Returns the address of each rank's. */
static inline void **attach(size_t size)
{
	static void **segments;
	gex_Segment_t segment;

	if (gex_Segment_Attach(&segment, team, (size / GASNET_PAGESIZE + 1) * GASNET_PAGESIZE))
		gasnet_exit(1);
	segments = allocate(ranks, sizeof(*segments));
	for (int other = 0; other < ranks; other++)
		gex_Event_Wait(
			gex_EP_QueryBoundSegmentNB(team, other, &segments[other], NULL, NULL, 0));
	memset(gex_Segment_QueryAddr(segment), 0, size);
	barrier();
	return segments;
}

/* Where the share of `part` begins when `total` items are dealt to `parts` in order. */
static inline int share_start(int total, int part, int parts)
{
	return (int)((int64_t)total * part / parts);
}

static inline double seconds(void)
{
	return gasnett_ticks_to_ns(gasnett_ticks_now()) / 1e9;
}

/* Prints the verdict of all ranks and ends the job. */
static inline void finish(const char *name, double elapsed, bool correct)
{
	int32_t mine = correct, all;

	gex_Event_Wait(gex_Coll_ReduceToAllNB(team, &all, &mine, GEX_DT_I32, sizeof(all), 1,
					      GEX_OP_AND, NULL, NULL, 0));
	if (rank == 0)
		printf("%s: %d ranks, %.4f s, %s\n", name, ranks, elapsed,
		       all ? "correct" : "WRONG");
	fflush(stdout);
	barrier();
	gasnet_exit(!all);
}

#endif
