/* How much of an RMA write hides behind computation. Rank 0 is the one that computes. */
#include "bodies.h"
#include "traffic.h"

#include <math.h>

#define CALIBRATION_STEPS 20000

/* Counted in steps, not in time, so that a thread that borrows the core makes it longer. */
static void compute(uint64_t steps)
{
	uint64_t state = 1;

	while (steps--) {
		state = state * 6364136223846793005u + 1;
		__asm__ volatile("" : "+r"(state));
	}
}

static double time_to_compute(uint64_t steps, uint64_t repeats)
{
	int64_t start = clock_nanoseconds();

	compute(steps * repeats);
	return traffic_time_each(repeats, start);
}

static void post_write(const struct trial *trial, uint64_t serial)
{
	payload_write(trial->outgoing, trial->size, serial, trial->whole);
	trial->channel->write(trial->channel, !job.rank, trial->workload->offset, trial->outgoing,
			      trial->size);
}

static void round_at_target(const struct trial *trial, uint64_t serial, uint64_t steps)
{
	if (job.rank == 1) {
		traffic_await_signal(trial);
		post_write(trial, serial);
		channel_finish(trial->channel, TRANSMIT);
		traffic_signal(trial, 0);
		return;
	}
	traffic_signal(trial, 1);
	channel_finish(trial->channel, TRANSMIT);
	compute(steps);
	traffic_await_signal(trial);
}

static void round_at_initiator(const struct trial *trial, uint64_t serial, uint64_t steps)
{
	if (job.rank == 1)
		return;
	post_write(trial, serial);
	compute(steps);
	channel_finish(trial->channel, TRANSMIT);
}

static double time_rounds(const struct trial *trial, unsigned target, uint64_t steps,
			  uint64_t first, uint64_t repeats)
{
	int64_t start;
	double each;

	traffic_meet(trial);
	start = clock_nanoseconds();
	for (uint64_t serial = first; serial < first + repeats; serial++)
		(target ? round_at_initiator : round_at_target)(trial, serial, steps);
	each = traffic_time_each(repeats, start);
	traffic_meet(trial);
	if (job.rank == target)
		traffic_check(trial, trial->channel->region + trial->workload->offset,
			      first + repeats - 1);
	return each;
}

static void overlap(const struct trial *trial, unsigned target, uint64_t repeats, double *figures)
{
	double transfer = time_rounds(trial, target, 0, trial->serial, repeats);
	double step = time_to_compute(CALIBRATION_STEPS, 1) / CALIBRATION_STEPS;
	uint64_t steps = job.rank ? 0 : (uint64_t)(trial->workload->work * transfer / step) + 1;
	double work = time_to_compute(steps, repeats);
	double both = time_rounds(trial, target, steps, trial->serial + repeats, repeats);

	figures[OVERLAP_SHARE] =
		100 * fmin(1, fmax(0, (transfer + work - both) / fmin(transfer, work)));
	figures[OVERLAP_AVAILABILITY] = 100 * fmin(1, work / both);
	figures[OVERLAP_BANDWIDTH] = (double)trial->size / both;
}

void run_busy_target(struct trial *trial, uint64_t repeats, double *figures)
{
	overlap(trial, 0, repeats, figures);
}

void run_busy_initiator(struct trial *trial, uint64_t repeats, double *figures)
{
	overlap(trial, 1, repeats, figures);
}
