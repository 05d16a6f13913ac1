/* Probes the floor with a ping-pong over two rings of cache lines, one for each direction. */
#include "floor.h"

#include "job/clock.h"
#include "job/job.h"
#include "statistics.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define RING_LINES 256
#define BATCHES 7
#define BATCH_TRIPS 64

/* Hops seen on current servers fall well to either side of these, in nanoseconds. */
#define LONGEST_CORE_HOP 35
#define LONGEST_NEAR_HOP 140

struct line {
	alignas(64) _Atomic uint64_t sequence;
};

struct floor {
	struct line rings[2][RING_LINES];
	struct line trips[2];
};

struct floor *floor_create(void)
{
	return job_shared_memory(sizeof(struct floor));
}

void floor_destroy(struct floor *floor)
{
	munmap(floor, sizeof(*floor));
}

static inline void pass(struct line *ring, uint64_t trip)
{
	atomic_store_explicit(&ring[trip % RING_LINES].sequence, trip, memory_order_release);
}

static inline void await(struct line *ring, uint64_t trip)
{
	struct line *line = &ring[trip % RING_LINES];

	/* A bare load is some twenty times quicker than a poll of a back end. */
	for (unsigned polls = 1;
	     atomic_load_explicit(&line->sequence, memory_order_acquire) != trip; polls++)
		if (polls % (JOB_SPINS_ALONE * 16) == 0)
			sched_yield();
}

double floor_probe(struct floor *floor)
{
	unsigned rank = job.rank;
	uint64_t trip = atomic_load(&floor->trips[rank].sequence);
	double hops[BATCHES];

	for (unsigned batch = 0; batch < BATCHES; batch++) {
		int64_t start = clock_nanoseconds();

		for (unsigned i = 0; i < BATCH_TRIPS; i++) {
			trip++;
			if (rank == 0)
				pass(floor->rings[0], trip);
			await(floor->rings[!rank], trip);
			if (rank == 1)
				pass(floor->rings[1], trip);
		}
		hops[batch] = (double)(clock_nanoseconds() - start) / (2 * BATCH_TRIPS);
	}
	atomic_store(&floor->trips[rank].sequence, trip);
	return statistics_summarize(hops, BATCHES).median;
}

enum placement floor_placement(double hop)
{
	if (hop <= 0)
		return PLACEMENT_ANY;
	if (hop <= LONGEST_CORE_HOP)
		return PLACEMENT_CORE;
	return hop <= LONGEST_NEAR_HOP ? PLACEMENT_NEAR : PLACEMENT_FAR;
}

const char *placement_name(enum placement placement)
{
	static const char *const names[] = { "core", "near", "far", "any" };

	return names[placement];
}
