/*
 * Random operations between workers that are killed, stopped, closed and restarted at random.
 * Each rank is the keeper of one seat. The worker in seat 0 lives throughout.
 */
#include "worker.h"

#include "../harness/harness.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define DURATION "WEFT_TEST_CHAOS_SECONDS"

static void let_live(pid_t worker, double until, uint64_t *random)
{
	int status;

	while (job_clock() < until) {
		bool stops = random_below(random, 30) == 0;

		CHECK_THAT(!waitpid(worker, &status, WNOHANG), "a worker ended with status %#x",
			   status);
		if (stops)
			kill(worker, SIGSTOP);
		job_sleep((double)random_below(random, 20000) * 1e-6);
		if (stops)
			kill(worker, SIGCONT);
	}
}

static void clear_channels(struct world *world)
{
	for (int other = 0; other < WORKERS; other++) {
		struct channel *theirs = &world->channels[other][job_rank];

		QUIETLY_UNTIL(!theirs->attached);
		for (int side = 0; side < 2; side++) {
			struct channel *channel = side ? theirs : &world->channels[job_rank][other];

			channel->ready = false;
			channel->reading = false;
			channel->consumed = 0;
			for (int index = 0; index < AHEAD; index++)
				channel->completed[index] = 0;
		}
	}
}

static void run_one_life(struct world *world, double end, uint64_t *random)
{
	struct seat *seat = &world->seats[job_rank];
	bool killed = job_rank && random_below(random, 4);
	double span = (double)random_below(random, 2 << random_below(random, 11)) * 1e-3;
	pid_t worker;
	int status;

	seat->life = UNBORN;
	seat->gone = false;
	seat->shifts = 0;
	seat->seed = random_next(random);
	worker = job_fork();
	if (!worker) {
		chaos_work(world);
		exit(0);
	}
	while (seat->life == UNBORN)
		let_live(worker, job_clock() + 1e-3, random);
	span = job_clock() + span * (double)job_slowdown();
	let_live(worker, job_rank && span < end ? span : end, random);
	seat->life = killed ? CONDEMNED : LEAVING;
	if (killed)
		kill(worker, SIGKILL);
	CHECK(waitpid(worker, &status, 0) == worker);
	CHECK_EQ(status, killed ? SIGKILL : 0);
	++*(killed ? &world->kills : &world->closes);
	seat->gone_at = job_clock();
	seat->gone = true;
	for (int other = 0; other < WORKERS; other++) {
		world->channels[job_rank][other].reading = false;
		world->channels[job_rank][other].attached = false;
	}
	clear_channels(world);
}

JOB(chaos, every_byte_and_completion_is_accounted_for, .ranks = WORKERS, .bare = true,
    .preload = true, .seconds = 90, .duration = DURATION, .weft_only = true)
{
	double end = (double)job_setting(DURATION, 5);
	uint64_t random = random_seed() * WORKERS + job_rank;
	struct world *world = job_shared();

	while (job_clock() < end)
		run_one_life(world, end, &random);
	QUIET_BARRIER();
	CHECK(world->operations > 0);
	if (job_rank == 0)
		printf("%lu operations, %lu MiB checked; %lu kills and %lu closes gave %lu "
		       "errors; %lu messages in floods, %lu remaps, %lu regions closed in use\n",
		       world->operations, world->bytes / MIB, world->kills, world->closes,
		       world->errors, world->flooded, world->remaps, world->region_closes);
}
