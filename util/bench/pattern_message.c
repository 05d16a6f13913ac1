/* Patterns of two-sided messages. */
#include "bodies.h"
#include "traffic.h"

#include <pthread.h>
#include <stdlib.h>

/* Returns the time of one way. Each receive is posted while the message before it travels. */
static double ping_pong(const struct trial *shared, uint64_t repeats)
{
	const struct trial trial = *shared;
	struct channel *channel = trial.channel;
	uint64_t end = trial.serial + 2 * repeats;
	unsigned peer = !job.rank;
	uint64_t serial = trial.serial + job.rank;
	int64_t start = clock_nanoseconds();

	if (job.rank == 1) {
		channel->receive(channel, TAG_DATA, trial.incoming, trial.size);
		channel_finish(channel, RECEIVE);
		traffic_check(shared, trial.incoming, serial - 1);
	}
	for (; serial < end; serial += 2) {
		payload_write(trial.outgoing, trial.size, serial, trial.whole);
		channel->send(channel, peer, TAG_DATA, trial.outgoing, trial.size);
		if (serial + 1 == end)
			break;
		channel->receive(channel, TAG_DATA, trial.incoming, trial.size);
		channel_finish_all(channel);
		traffic_check(shared, trial.incoming, serial + 1);
	}
	channel_finish(channel, TRANSMIT);
	return traffic_time_each(2 * repeats, start);
}

void run_ping_pong(struct trial *trial, uint64_t repeats, double *figures)
{
	traffic_meet(trial);
	figures[0] = ping_pong(trial, repeats);
}

static void post_decoys(const struct trial *trial)
{
	for (unsigned i = 0; i < trial->workload->depth; i++)
		trial->channel->receive(trial->channel, TAG_DECOY + i, trial->spare + 8 * (i + 1),
					8);
}

static void send_decoys(const struct trial *trial)
{
	for (unsigned i = 0; i < trial->workload->depth; i++) {
		payload_write(trial->spare, 8, trial->serial + i, false);
		trial->channel->send(trial->channel, !job.rank, TAG_DECOY + i, trial->spare, 8);
		channel_finish(trial->channel, TRANSMIT);
	}
}

static void check_decoys(const struct trial *trial)
{
	channel_finish_all(trial->channel);
	for (unsigned i = 0; i < trial->workload->depth; i++)
		if (!payload_holds(trial->spare + 8 * (i + 1), 8, trial->serial + i, false))
			traffic_corrupted(trial, trial->serial + i);
}

void run_behind_posted(struct trial *trial, uint64_t repeats, double *figures)
{
	long *receives = &trial->channel->pending[RECEIVE];

	/* The decoys stay out of the count until both ranks are done waiting for all else. */
	post_decoys(trial);
	*receives -= trial->workload->depth;
	run_ping_pong(trial, repeats, figures);
	*receives += trial->workload->depth;
	if (job.rank == 1)
		channel_finish(trial->channel, RECEIVE);
	send_decoys(trial);
	check_decoys(trial);
}

void run_behind_unexpected(struct trial *trial, uint64_t repeats, double *figures)
{
	send_decoys(trial);
	run_ping_pong(trial, repeats, figures);
	post_decoys(trial);
	check_decoys(trial);
}

static inline void send_window(const struct trial *trial, unsigned peer, uint64_t serial)
{
	struct channel *channel = trial->channel;
	uint64_t tag = trial->tag + TAG_DATA + job.rank, end = serial + trial->window;
	size_t size = trial->size, stride = trial->stride;
	bool whole = trial->whole;

	for (char *slot = trial->outgoing; serial < end; serial++, slot += stride) {
		payload_write(slot, size, serial, whole);
		channel->send(channel, peer, tag, slot, size);
	}
}

static inline void post_window(const struct trial *trial, unsigned peer, char *slot)
{
	struct channel *channel = trial->channel;
	size_t size = trial->size, stride = trial->stride;
	uint64_t tag = trial->tag + TAG_DATA + peer;

	for (unsigned left = trial->window; left; left--, slot += stride)
		channel->receive(channel, tag, slot, size);
}

static inline void check_window(const struct trial *trial, const char *slot, uint64_t serial)
{
	for (unsigned i = 0; i < trial->window; i++, slot += trial->stride)
		traffic_check(trial, slot, serial + i);
}

static void send_windows(const struct trial *trial, uint64_t repeats)
{
	for (uint64_t round = 0; round < repeats; round++) {
		send_window(trial, 0, trial->serial + job.rank + round * trial->window);
		traffic_await_signal(trial);
	}
}

/* Rank 0 takes a window from each sender, and answers each with a signal. */
static void receive_windows(const struct trial *trial, unsigned senders, uint64_t repeats)
{
	size_t window_size = trial->window * trial->stride;

	for (uint64_t round = 0; round < repeats; round++) {
		for (unsigned peer = 1; peer <= senders; peer++)
			post_window(trial, peer, trial->incoming + (peer - 1) * window_size);
		channel_finish_all(trial->channel);
		for (unsigned peer = 1; peer <= senders; peer++)
			traffic_signal(trial, peer);
		for (unsigned peer = 1; peer <= senders; peer++)
			check_window(trial, trial->incoming + (peer - 1) * window_size,
				     trial->serial + peer + round * trial->window);
	}
	channel_finish(trial->channel, TRANSMIT);
}

static void stream(const struct trial *trial, unsigned senders, uint64_t repeats, double *figures)
{
	int64_t start = clock_nanoseconds();

	if (job.rank) {
		traffic_await_signal(trial);
		send_windows(trial, repeats);
		return;
	}
	for (unsigned peer = 1; peer <= senders; peer++)
		traffic_signal(trial, peer);
	receive_windows(trial, senders, repeats);
	traffic_throughput(trial, repeats * trial->window * senders, start, figures);
}

void run_stream(struct trial *trial, uint64_t repeats, double *figures)
{
	traffic_meet(trial);
	stream(trial, 1, repeats, figures);
}

void run_fan_in(struct trial *trial, uint64_t repeats, double *figures)
{
	stream(trial, job.ranks - 1, repeats, figures);
}

void run_two_way(struct trial *trial, uint64_t repeats, double *figures)
{
	int64_t start;

	traffic_meet(trial);
	start = clock_nanoseconds();
	for (uint64_t round = 0; round < repeats; round++) {
		uint64_t serial = trial->serial + round * trial->window;

		post_window(trial, !job.rank, trial->incoming);
		send_window(trial, !job.rank, serial + job.rank);
		channel_finish_all(trial->channel);
		check_window(trial, trial->incoming, serial + !job.rank);
	}
	traffic_throughput(trial, 2 * repeats * trial->window, start, figures);
}

struct second_thread {
	struct trial trial;
	uint64_t repeats;
};

static void *stream_beside(void *argument)
{
	struct second_thread *thread = argument;
	double ignored[PATTERN_MAX_METRICS];

	stream(&thread->trial, 1, thread->repeats, ignored);
	return NULL;
}

void run_threads(struct trial *trial, uint64_t repeats, double *figures)
{
	struct second_thread second = { *trial, repeats };
	pthread_t thread;
	int64_t start;
	int error;

	traffic_meet(trial);
	second.trial.channel = trial->channel->share(trial->channel);
	second.trial.tag = 2 * TAG_DECOY;
	second.trial.outgoing += trial->window * trial->stride;
	second.trial.incoming += trial->window * trial->stride;
	start = clock_nanoseconds();
	error = pthread_create(&thread, NULL, stream_beside, &second);
	if (error)
		job_fail("cannot start a thread: %s", strerror(error));
	stream(trial, 1, repeats, figures);
	pthread_join(thread, NULL);
	traffic_throughput(trial, 2 * repeats * trial->window, start, figures);
	free(second.trial.channel);
}

void run_all_to_all(struct trial *trial, uint64_t repeats, double *figures)
{
	struct channel *channel = trial->channel;
	int64_t start = clock_nanoseconds();
	unsigned ranks = job.ranks;

	for (uint64_t round = 0; round < repeats; round++) {
		uint64_t serial = trial->serial + round;

		for (unsigned step = 1; step < ranks; step++)
			channel->receive(channel, TAG_DATA + (job.rank + step) % ranks,
					 trial->incoming + step * trial->stride, trial->size);
		for (unsigned step = 1; step < ranks; step++) {
			char *slot = trial->outgoing + step * trial->stride;

			payload_write(slot, trial->size, serial + job.rank, trial->whole);
			channel->send(channel, (job.rank + step) % ranks, TAG_DATA + job.rank, slot,
				      trial->size);
		}
		channel_finish_all(channel);
		for (unsigned step = 1; step < ranks; step++)
			traffic_check(trial, trial->incoming + step * trial->stride,
				      serial + (job.rank + step) % ranks);
	}
	figures[0] = traffic_time_each(repeats, start);
}
