/* One-sided patterns. Rank 0 initiates; rank 1 polls until it is told that all is done. */
#include "bodies.h"
#include "traffic.h"

static char *target_slot(const struct trial *trial, unsigned slot)
{
	return trial->channel->region + trial->workload->offset + slot * trial->stride;
}

static int64_t begin(const struct trial *trial)
{
	traffic_meet(trial);
	return clock_nanoseconds();
}

static void end(const struct trial *trial)
{
	traffic_meet(trial);
}

/* A window of one is the latency test. */
void run_write_stream(struct trial *shared, uint64_t repeats, double *figures)
{
	const struct trial trial = *shared;
	struct channel *channel = trial.channel;
	size_t offset = trial.workload->offset, span = trial.window * trial.stride;
	uint64_t serial = trial.serial;
	int64_t start = begin(shared);

	for (uint64_t round = job.rank ? repeats : 0; round < repeats; round++) {
		for (size_t at = 0; at < span; at += trial.stride) {
			payload_write(trial.outgoing + at, trial.size, serial++, trial.whole);
			channel->write(channel, 1, offset + at, trial.outgoing + at, trial.size);
		}
		channel_finish(channel, TRANSMIT);
	}
	traffic_throughput(shared, repeats * trial.window, start, figures);
	end(shared);
	for (unsigned slot = 0; job.rank == 1 && slot < trial.window; slot++)
		traffic_check(shared, target_slot(shared, slot),
			      trial.serial + (repeats - 1) * trial.window + slot);
}

void run_read_stream(struct trial *shared, uint64_t repeats, double *figures)
{
	const struct trial trial = *shared;
	struct channel *channel = trial.channel;
	size_t offset = trial.workload->offset, span = trial.window * trial.stride;
	size_t spoilt = trial.size < 8 ? trial.size : 8;
	int64_t start;

	for (unsigned slot = 0; job.rank == 1 && slot < trial.window; slot++)
		payload_write(target_slot(shared, slot), trial.size, trial.serial + slot,
			      trial.whole);
	start = begin(shared);
	for (uint64_t round = job.rank ? repeats : 0; round < repeats; round++) {
		uint64_t serial = trial.serial;

		for (size_t at = 0; at < span; at += trial.stride)
			channel->read(channel, 1, offset + at, trial.incoming + at, trial.size);
		channel_finish(channel, TRANSMIT);
		/* Spoiling what was read makes the next round prove itself. */
		for (size_t at = 0; at < span; at += trial.stride, serial++) {
			traffic_check(shared, trial.incoming + at, serial);
			payload_write(trial.incoming + at, spoilt, serial + 1, false);
		}
	}
	traffic_throughput(shared, repeats * trial.window, start, figures);
	end(shared);
}

static void time_each(pattern_body *stream, struct trial *trial, uint64_t repeats, double *figures)
{
	stream(trial, repeats, figures);
	figures[0] = 1000 / figures[0];
}

void run_write(struct trial *trial, uint64_t repeats, double *figures)
{
	time_each(run_write_stream, trial, repeats, figures);
}

void run_read(struct trial *trial, uint64_t repeats, double *figures)
{
	time_each(run_read_stream, trial, repeats, figures);
}

void run_fetch_add(struct trial *trial, uint64_t repeats, double *figures)
{
	struct channel *channel = trial->channel;
	uint64_t *operand = (uint64_t *)trial->outgoing, *result = (uint64_t *)trial->incoming;
	uint64_t *word = (uint64_t *)channel->region;
	uint64_t last = trial->serial + repeats;
	int64_t start;

	*word = trial->serial;
	*operand = 1;
	start = begin(trial);
	for (uint64_t expected = job.rank ? last : trial->serial; expected < last; expected++) {
		channel->fetch_add(channel, 1, 0, (char *)operand, (char *)result);
		channel_finish(channel, TRANSMIT);
		if (*result != expected)
			traffic_corrupted(trial, expected);
	}
	figures[0] = traffic_time_each(repeats, start);
	end(trial);
	if (job.rank == 1 && *word != last)
		traffic_corrupted(trial, last);
}

void run_add(struct trial *trial, uint64_t repeats, double *figures)
{
	struct channel *channel = trial->channel;
	uint64_t *operands = (uint64_t *)trial->outgoing, *sums = (uint64_t *)channel->region;
	size_t words = trial->size / sizeof(uint64_t);
	int64_t start;

	for (size_t i = 0; i < words; i++) {
		operands[i] = i + 1;
		sums[i] = trial->serial;
	}
	start = begin(trial);
	for (uint64_t round = job.rank ? repeats : 0; round < repeats; round++) {
		for (unsigned left = trial->window; left; left--)
			channel->add(channel, 1, 0, trial->outgoing, trial->size);
		channel_finish(channel, TRANSMIT);
	}
	traffic_throughput(trial, repeats * trial->window, start, figures);
	end(trial);
	for (size_t i = 0; job.rank == 1 && i < words; i++)
		if (sums[i] != trial->serial + repeats * trial->window * (i + 1))
			traffic_corrupted(trial, trial->serial + i);
}
