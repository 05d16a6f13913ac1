/* Scenarios for <gasnet_weft.h>. */
#include "scenarios.h"

#include <signal.h>

#define LAST (GEXW_NOTIFICATIONS - 1)
#define LARGE (1 << 20)

enum {
	ACKNOWLEDGED,
	GO
};

static uint32_t take_notification(gexw_Notification_t notification)
{
	CHECK(gexw_NotifyWaitSome(notification, 1, NULL, GEXW_BLOCK) == GEXW_OK);
	return gexw_NotifyReset(notification);
}

static void notified_puts(void)
{
	static const size_t sizes[] = { 0, 1, 8, 16, 17, 200, 6000, 70000, LARGE };
	char *source = allocate(LARGE);

	for (uint32_t round = 1; round <= 60; round++) {
		size_t size = sizes[random_below(COUNT(sizes))];
		gexw_Notification_t chosen = LAST - random_below(100), found;

		fill_pattern(source, size, round + me);
		gexw_PutNotify(world, next_rank, segment_of(next_rank), source, size, chosen,
			       round);
		memset(source, 0, size);
		CHECK(gexw_NotifyWaitSome(LAST - 99, 100, &found, GEXW_BLOCK) == GEXW_OK);
		CHECK(found == chosen && has_pattern(segment_of(me), size, round + previous_rank));
		CHECK(gexw_NotifyReset(found) == round);
		CHECK(!gexw_NotifyReset(found));
		gexw_PutNotify(world, previous_rank, NULL, NULL, 0, ACKNOWLEDGED, UINT32_MAX);
		CHECK(take_notification(ACKNOWLEDGED) == UINT32_MAX);
	}
	free(source);
}

/* Rank 1 joins the barrier only when rank 0, having timed out, tells it to. */
static void timeouts(void)
{
	gasnett_tick_t start = gasnett_ticks_now();

	CHECK(gexw_NotifyWaitSome(GO + 1, 1000, NULL, GEXW_TEST) == GEXW_TIMEOUT);
	CHECK(gexw_NotifyWaitSome(GO + 1, 1, NULL, GEXW_MILLISECONDS(10)) == GEXW_TIMEOUT);
	CHECK(gasnett_ticks_to_ns(gasnett_ticks_now() - start) >= GEXW_MILLISECONDS(10));
	if (me == 1)
		take_notification(GO);

	gex_Event_t event = gex_Coll_BarrierNB(world, 0);

	if (me == 0 && ranks > 1) {
		CHECK(gexw_EventWait(event, GEXW_TEST) == GEXW_TIMEOUT);
		CHECK(gexw_EventWait(event, GEXW_MILLISECONDS(5)) == GEXW_TIMEOUT);
		gexw_PutNotify(world, 1, NULL, NULL, 0, GO, 1);
	}
	while (gexw_EventWait(event, GEXW_TEST) == GEXW_TIMEOUT)
		gasnett_sched_yield();
}

static void check_sum(gex_TM_t tm)
{
	uint64_t one = 1, sum;

	gex_Event_t event =
		gex_Coll_ReduceToAllNB(tm, &sum, &one, GEX_DT_U64, 8, 1, GEX_OP_ADD, NULL, NULL, 0);

	CHECK(gexw_EventWait(event, GEXW_BLOCK) == GEXW_OK && sum == gex_TM_QuerySize(tm));
}

static void shrink_without_deaths(void)
{
	gex_TM_t same = gexw_TM_Shrink(world);

	CHECK(!gexw_QueryHealth(world, NULL));
	CHECK(gex_TM_QuerySize(same) == ranks && gex_TM_QueryRank(same) == me);
	check_sum(same);
	gex_TM_Destroy(same, NULL, 0);
}

static void check_operations_fail(gex_Rank_t dead, char *far)
{
	const ptrdiff_t stride = 16;
	const size_t count = 4;
	char bytes[64] = "";

	CHECK(gexw_EventWait(gex_RMA_PutNB(world, dead, far, bytes, 8, GEX_EVENT_NOW, 0),
			     GEXW_BLOCK) == GEXW_FAILED);
	CHECK(gexw_EventWait(gex_RMA_GetNB(world, bytes, dead, far, 8, 0), GEXW_BLOCK) ==
	      GEXW_FAILED);
	CHECK(gexw_EventWait(gex_VIS_StridedGetNB(world, bytes, &stride, dead, far, &stride, 8,
						  &count, 1, 0),
			     GEXW_BLOCK) == GEXW_FAILED);
	gexw_PutNotify(world, dead, far, bytes, 8, GO, 1);
	CHECK(gexw_EventWait(gex_Coll_BarrierNB(world, 0), GEXW_BLOCK) == GEXW_FAILED);
	CHECK(gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS) == GASNET_ERR_RESOURCE);
}

/* Rank 0 dies while the others are in a large reduction that it never joins. */
static void one_death(void)
{
	char *far = segment_of(0), *values = allocate(LARGE);
	gexw_Health_t health[ranks];

	gexw_SurviveFailures();
	if (me == 0) {
		gasnett_nsleep(20000000);
		raise(SIGKILL);
	}

	gex_Event_t event = gex_Coll_ReduceToAllNB(world, values, values, GEX_DT_U32, 4, LARGE / 4,
						   GEX_OP_ADD, NULL, NULL, 0);

	CHECK(gexw_NotifyWaitSome(GO, 1, NULL, GEXW_BLOCK) == GEXW_FAILED);
	CHECK(gexw_EventWait(event, GEXW_BLOCK) == GEXW_FAILED);
	free(values);
	CHECK(gexw_QueryHealth(world, health) == 1);
	CHECK(health[0] == GEXW_DEAD && health[me] == GEXW_HEALTHY);
	CHECK(gexw_NotifyWaitSome(GO, 1, NULL, GEXW_TEST) == GEXW_TIMEOUT);
	check_operations_fail(0, far);
	world = gexw_TM_Shrink(world);
	CHECK(gex_TM_QuerySize(world) == ranks - 1 && gex_TM_QueryRank(world) == me - 1);
	check_sum(world);
}

static void die(int number)
{
	(void)number;
	raise(SIGKILL);
}

/* Two ranks die at moments that differ from run to run, in collectives or while shrinking. */
static void two_deaths(void)
{
	gexw_SurviveFailures();
	signal(SIGALRM, die);
	if (me == 0 || me == 2)
		ualarm(1000 + gasnett_ticks_now() % 3000, 0);
	while (gex_TM_QuerySize(world) > ranks - 2) {
		gexw_EventWait(gex_Coll_BarrierNB(world, 0), GEXW_BLOCK);
		world = gexw_TM_Shrink(world);
	}
	CHECK(gex_TM_QuerySize(world) == ranks - 2);
	check_sum(world);
}

const struct scenario extension_scenarios[] = {
	{ "notify", notified_puts },         { "timeouts", timeouts },
	{ "shrink", shrink_without_deaths }, { "one-death", one_death },
	{ "two-deaths", two_deaths },        { 0 },
};
