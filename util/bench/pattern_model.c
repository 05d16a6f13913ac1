/* Patterns that give the terms of a cost model: LogGP, registration, start-up and memory. */
#include "bodies.h"
#include "traffic.h"

#include <math.h>
#include <stdlib.h>

#define SMALL_SIZE 8
#define SMALL_WINDOW 64
#define BURST 16
#define SMALL_ROUNDS 32

/* Rank 0 times a burst of sends, then takes in a burst that has had time to arrive. */
static void time_bursts(const struct trial *trial, double latency, double *sending,
			double *receiving)
{
	struct channel *channel = trial->channel;
	int64_t send_time = 0, receive_time = 0;

	for (uint64_t serial = trial->serial; serial < trial->serial + SMALL_ROUNDS; serial++) {
		int64_t start;

		payload_write(trial->outgoing, SMALL_SIZE, serial, trial->whole);
		for (unsigned turn = 0; turn < 2; turn++) {
			start = clock_nanoseconds();
			for (unsigned i = 0; turn == job.rank && i < BURST; i++)
				channel->send(channel, !job.rank, TAG_DATA, trial->outgoing,
					      SMALL_SIZE);
			if (turn == job.rank) {
				send_time += clock_nanoseconds() - start;
				channel_finish(channel, TRANSMIT);
				continue;
			}
			while (!job.rank &&
			       clock_nanoseconds() - start < (int64_t)(4 * BURST * latency))
				;
			start = clock_nanoseconds();
			for (unsigned i = 0; i < BURST; i++)
				channel->receive(channel, TAG_DATA,
						 trial->incoming + i * SMALL_SIZE, SMALL_SIZE);
			channel_finish(channel, RECEIVE);
			receive_time += clock_nanoseconds() - start;
		}
		for (unsigned i = 0; i < BURST; i++)
			traffic_check(trial, trial->incoming + i * SMALL_SIZE, serial);
	}
	*sending = (double)send_time / (SMALL_ROUNDS * BURST);
	*receiving = (double)receive_time / (SMALL_ROUNDS * BURST);
}

void run_loggp(struct trial *trial, uint64_t repeats, double *figures)
{
	double stream[PATTERN_MAX_METRICS] = { 1, 1 }, latency;
	struct trial small = *trial;

	small.size = small.stride = SMALL_SIZE;
	small.window = SMALL_WINDOW;
	run_ping_pong(&small, SMALL_ROUNDS * BURST, &latency);
	time_bursts(&small, latency, &figures[1], &figures[2]);
	figures[0] = fmax(0, latency - figures[1] - figures[2]);
	run_stream(&small, SMALL_ROUNDS, stream);
	figures[3] = 1000 / stream[0];
	run_stream(trial, repeats, stream);
	figures[4] = trial->size ? 1 / stream[1] : 0;
}

void run_register(struct trial *trial, uint64_t repeats, double *figures)
{
	int64_t start = clock_nanoseconds();

	for (uint64_t i = 0; !job.rank && i < repeats; i++)
		trial->channel->register_and_release(trial->channel, trial->outgoing, trial->size);
	figures[0] = traffic_time_each(repeats, start);
}

void run_start_up(struct trial *trial, uint64_t repeats, double *figures)
{
	double *growths = job_allocate(job.ranks, sizeof(*growths));
	double growth, first_exchange;

	(void)repeats;
	run_all_to_all(trial, 1, &first_exchange);
	trial->serial++;
	run_all_to_all(trial, trial->workload->window, figures);
	job_barrier();
	growth = memory_in_use() - trial->memory_before;
	job_gather(&growth, sizeof(growth), growths);

	figures[0] = trial->opening_time + first_exchange;
	figures[1] = 0;
	for (unsigned rank = 0; rank < job.ranks; rank++)
		figures[1] += growths[rank] / job.ranks / (1 << 20);
	free(growths);
}
