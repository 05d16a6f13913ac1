/* Ranks that are slow to exit, will not exit, or die while the others go on. */
#include "scenarios.h"

#include <gasnet_weft.h>
#include <signal.h>
#include <unistd.h>

#define SLOW_US 1000000

static bool has_early_handler;

static void write_profile(void)
{
	CHECK(!usleep(SLOW_US));
	puts("profile written");
}

/* The barrier keeps the others from exiting before this rank has begun to. */
static void meet_and_write_profile(void)
{
	barrier(world);
	write_profile();
}

static void slow_handler(void)
{
	if (me == 0)
		atexit(meet_and_write_profile);
	else
		barrier(world);
	exit(me ? 0 : 6);
}

/* It was registered before start-up, so it runs after the rank has left the job. */
static void early_handler(void)
{
	if (has_early_handler)
		write_profile();
}

__attribute__((constructor)) static void register_early_handler(void)
{
	atexit(early_handler);
}

static void slow_early_handler(void)
{
	has_early_handler = me == 0;
	exit(me ? 4 : 0);
}

static void slow_rank(void)
{
	if (me == 0)
		write_profile();
	exit(0);
}

static void wait_for_the_departed(void)
{
	barrier(world);
	barrier(world);
}

static void lonely_handler(void)
{
	if (me == 0)
		atexit(wait_for_the_departed);
	else
		barrier(world);
	exit(me ? 3 : 0);
}

static void save_state(int signal)
{
	static const char note[] = "state saved\n";

	(void)signal;
	sleep(1);
	/* NOLINTNEXTLINE(bugprone-signal-handler): GASNet allows this call in this handler. */
	gasnet_exit(write(STDOUT_FILENO, note, sizeof(note) - 1) < 0);
}

static void slow_quit(void)
{
	signal(SIGQUIT, save_state);
}

/* As when a whole process group is signalled just after its launcher. */
static void save_state_despite_termination(int signal)
{
	raise(SIGTERM);
	save_state(signal);
}

static void interrupted_quit(void)
{
	signal(SIGQUIT, save_state_despite_termination);
}

static void deaf(void)
{
	signal(SIGQUIT, SIG_IGN);
}

/* Rank 0 calls nothing from the barrier until it has seen the last rank's process go. */
static void await_death_silently(void)
{
	pid_t victim = getpid();

	gex_Event_Wait(gex_Coll_BroadcastNB(world, ranks - 1, &victim, &victim, sizeof(victim), 0));
	gexw_SurviveFailures();
	if (me == ranks - 1) {
		gexw_NotifyWaitSome(0, 1, NULL, GEXW_BLOCK);
		raise(SIGKILL);
	}
	gexw_PutNotify(world, ranks - 1, NULL, NULL, 0, 0, 1);
	while (!kill(victim, 0))
		usleep(1000);
}

static void first_query(void)
{
	await_death_silently();
	CHECK(gexw_QueryHealth(world, NULL) == 1);
	world = gexw_TM_Shrink(world);
}

/* A mapped put polls nothing, so without help this would never end. */
static void put_to_the_dead(void)
{
	char *target = segment_of(ranks - 1);

	await_death_silently();
	while (gexw_EventWait(gex_RMA_PutNB(world, ranks - 1, target, &me, 4, GEX_EVENT_NOW, 0),
			      GEXW_BLOCK) == GEXW_OK)
		usleep(1000);
	world = gexw_TM_Shrink(world);
}

static void wait_for_the_dead(void)
{
	gexw_SurviveFailures();
	if (me == ranks - 1) {
		usleep(SLOW_US / 5);
		raise(SIGKILL);
	}
	CHECK(gexw_NotifyWaitSome(0, 1, NULL, GEXW_BLOCK) == GEXW_FAILED);
	world = gexw_TM_Shrink(world);
}

bool run_ending(const char *name)
{
	static const struct scenario endings[] = {
		{ "slow-handler", slow_handler },
		{ "slow-early-handler", slow_early_handler },
		{ "slow-rank", slow_rank },
		{ "lonely-handler", lonely_handler },
		{ "slow-quit", slow_quit },
		{ "interrupted-quit", interrupted_quit },
		{ "deaf", deaf },
		{ "survive", gexw_SurviveFailures },
		{ "first-query", first_query },
		{ "put-to-the-dead", put_to_the_dead },
		{ "wait-for-the-dead", wait_for_the_dead },
	};

	for (size_t i = 0; i < COUNT(endings); i++)
		if (!strcmp(name, endings[i].name)) {
			endings[i].run();
			return true;
		}
	return false;
}
