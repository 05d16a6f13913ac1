/* Scenarios for when a thread gives up its core. They count the library's yields and sleeps. */
#include "scenarios.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static _Thread_local unsigned int yields;

/* The linker sends the GASNet library's calls of sched_yield here. */
int count_yield(void) __asm__("__wrap_sched_yield");
int count_yield(void)
{
	yields++;
	return (int)syscall(SYS_sched_yield);
}

/* The same, to take the paths of a host with a core for each rank on one that has few. */
int real_affinity(pid_t process, size_t size, cpu_set_t *cores) __asm__("__real_sched_getaffinity");
int widen_affinity(pid_t process, size_t size,
		   cpu_set_t *cores) __asm__("__wrap_sched_getaffinity");
int widen_affinity(pid_t process, size_t size, cpu_set_t *cores)
{
	if (process || !getenv("TEST_HAS_MANY_CORES"))
		return real_affinity(process, size, cores);
	memset(cores, 0xff, size);
	return 0;
}

static long sleeps(void)
{
	struct rusage usage;

	CHECK(!getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

/* Binds this thread to one of the cores that the job's launcher may use. */
static void bind_to(int index)
{
	cpu_set_t cores;
	int core = -1;

	CHECK(!sched_getaffinity(getppid(), sizeof(cores), &cores));
	for (index %= CPU_COUNT(&cores); index >= 0; index -= CPU_ISSET(core, &cores) != 0)
		core++;
	CPU_ZERO(&cores);
	CPU_SET(core, &cores);
	CHECK(!sched_setaffinity(0, sizeof(cores), &cores));
}

static bool has_passed(gasnett_tick_t start, uint64_t milliseconds)
{
	return gasnett_ticks_now() - start >= GEXW_MILLISECONDS(milliseconds);
}

static void wait_for(uint64_t milliseconds)
{
	gasnett_tick_t start = gasnett_ticks_now();

	GASNET_BLOCKUNTIL(has_passed(start, milliseconds));
}

/* Needs a core for each rank. Whatever else runs there is no peer. */
static void lone_waiter_keeps_its_core(void)
{
	bind_to(me);
	barrier(world);
	wait_for(30);

	long slept = sleeps();

	yields = 0;
	wait_for(100);
	for (int i = 0; i < 100000; i++)
		gasnet_AMPoll();
	CHECK(!yields && sleeps() - slept < 20);
	gasnet_set_waitmode(GASNET_WAIT_BLOCK);
	for (gasnett_tick_t start = gasnett_ticks_now(); sleeps() - slept < 40; wait_for(50))
		CHECK(!has_passed(start, 20000));
	gasnet_set_waitmode(GASNET_WAIT_SPIN);
}

/* The ranks come to share a core only after they have started. */
static void waiter_yields_to_a_peer(void)
{
	gasnett_tick_t start = gasnett_ticks_now();
	unsigned int fewest = 0;

	bind_to(0);
	for (yields = 0; !fewest; CHECK(!has_passed(start, 20000))) {
		unsigned int own = yields;

		gex_Event_Wait(gex_Coll_ReduceToAllNB(world, &fewest, &own, GEX_DT_U32, 4, 1,
						      GEX_OP_MIN, NULL, NULL, 0));
	}
}

static void computing_poller_keeps_its_core(void)
{
	bind_to(0);
	barrier(world);
	yields = 0;
	for (int i = 0; i < 20000; i++) {
		for (gasnett_tick_t start = gasnett_ticks_now(); gasnett_ticks_now() - start < 400;)
			continue;
		gasnet_AMPoll();
	}
	CHECK(!yields);
}

static atomic_uint pollers_that_yielded;

static void *poll_until_all_have_yielded(void *count)
{
	gasnett_tick_t start = gasnett_ticks_now();
	bool counted = false;

	bind_to(me);
	while (pollers_that_yielded < (uintptr_t)count) {
		for (int i = 0; i < 10000; i++)
			gasnet_AMPoll();
		if (yields && !counted)
			pollers_that_yielded++;
		counted = yields;
		CHECK(!has_passed(start, 20000));
	}
	return NULL;
}

static void pollers_yield_to_one_another(void)
{
	pthread_t threads[4];

	for (size_t i = 0; i < COUNT(threads); i++)
		CHECK(!pthread_create(&threads[i], NULL, poll_until_all_have_yielded,
				      (void *)COUNT(threads)));
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_join(threads[i], NULL);
}

const struct scenario wait_scenarios[] = {
	{ "lone-waiter", lone_waiter_keeps_its_core },
	{ "shared-core", waiter_yields_to_a_peer },
	{ "computing-poller", computing_poller_keeps_its_core },
	{ "pollers", pollers_yield_to_one_another },
	{ 0 },
};
