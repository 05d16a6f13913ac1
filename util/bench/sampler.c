/* Runs one job for a workload: opens the back ends, sizes the samples, and alternates. */
#include "sampler.h"

#include "backend.h"
#include "job/run.h"
#include "traffic.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Short, so that few samples straddle a move of the ranks to other cores. */
#define SAMPLE_NANOSECONDS 4e6
#define LEAST_ROUNDS 3
#define LEAST_CORE_SHARE 0.9
#define MAX_SAMPLES 8192
/* Windows of large messages are cut to this, so that they measure the library and not DRAM. */
#define WINDOW_BYTES (4 << 20)
/* Room and receives for the bursts and windows of small messages that some patterns add. */
#define SMALL_BYTES 4096
#define SMALL_RECEIVES 66

/* Written by rank 0 and read by the parent, which blames a breakdown on `current`. */
struct logbook {
	unsigned current;
	char excuses[MAX_BACKENDS][JOB_TEXT_SIZE];
	size_t dropped;
	size_t sample_count;
	struct sample samples[MAX_SAMPLES];
};

struct session {
	const struct sampling *sampling;
	const struct workload *workload;
	unsigned wanted; /* a bit for each back end */
	struct logbook *logbook;
	struct floor *floor; /* NULL if the ranks may be on different hosts */
	struct trial trials[MAX_BACKENDS];
	uint64_t repeats[MAX_BACKENDS];
	uint64_t runs;
};

struct layout {
	size_t stride;
	unsigned window;
	size_t slots;
	size_t side; /* bytes of the outgoing buffers, of the incoming ones, and of the region */
	size_t spare;
};

static unsigned thread_count(const struct workload *workload)
{
	return workload->pattern->traits & TRAIT_THREADED ? 2 : 1;
}

static unsigned queue_depth(const struct workload *workload)
{
	return workload->pattern->traits & TRAIT_DEEP ? workload->depth : 0;
}

static struct layout lay_out(const struct workload *workload)
{
	unsigned traits = workload->pattern->traits;
	struct layout layout = { .stride =
					 workload->size ? (workload->size + 63) & ~(size_t)63 : 64,
				 .window = 1 };

	if (traits & TRAIT_WINDOWED && layout.stride < WINDOW_BYTES)
		layout.window = WINDOW_BYTES / layout.stride;
	if (layout.window > workload->window)
		layout.window = workload->window;
	layout.slots = (size_t)layout.window * thread_count(workload) *
		       (traits & TRAIT_ALL_RANKS ? workload->ranks : 1);
	layout.side = ((layout.slots * layout.stride + workload->offset + 4095) & ~(size_t)4095) +
		      SMALL_BYTES;
	layout.spare = 8 * ((size_t)queue_depth(workload) + 1);
	return layout;
}

size_t sampler_footprint(const struct workload *workload)
{
	struct layout layout = lay_out(workload);

	return 2 * layout.side + layout.spare;
}

static void keep_moving(void *channel)
{
	((struct channel *)channel)->progress(channel);
}

static void attend(struct session *session, unsigned backend)
{
	struct channel *channel = session->trials[backend].channel;

	if (!job.rank)
		session->logbook->current = backend;
	job.subject = session->sampling->backends[backend];
	job.idle = channel ? keep_moving : NULL;
	job.idle_argument = channel;
}

static void open_trial(struct session *session, unsigned backend, const struct memory *buffers)
{
	const struct workload *workload = session->workload;
	struct layout layout = lay_out(workload);
	struct channel_needs needs = {
		.route = workload->route,
		.access = workload->pattern->access,
		.threads = thread_count(workload),
		.ping_pong = !strcmp(workload->pattern->name, "latency"),
		.largest = workload->size,
		.receives = layout.slots + queue_depth(workload) + SMALL_RECEIVES,
		.buffers = buffers,
		.region_size = layout.side,
	};
	struct trial *trial = &session->trials[backend];
	char refusal[JOB_TEXT_SIZE];
	int64_t start;

	*trial = (struct trial){
		.workload = workload,
		.size = workload->size,
		.stride = layout.stride,
		.window = layout.window,
		.outgoing = buffers->base + workload->offset,
		.incoming = buffers->base + layout.side + workload->offset,
		.spare = buffers->base + 2 * layout.side,
	};
	attend(session, backend);
	job_barrier();
	if (workload->pattern->traits & TRAIT_FRESH)
		trial->memory_before = memory_in_use();
	job_barrier();
	start = clock_nanoseconds();
	trial->channel = backend_open(session->sampling->providers[backend], &needs, refusal);
	trial->opening_time = (double)(clock_nanoseconds() - start);
	if (!job.rank)
		memcpy(session->logbook->excuses[backend], refusal, JOB_TEXT_SIZE);
	attend(session, backend);
	if (trial->channel && !(workload->pattern->traits & TRAIT_FRESH))
		traffic_greet(trial);
	job_barrier();
}

static bool takes_part(const struct workload *workload)
{
	return job.rank < 2 || workload->pattern->traits & TRAIT_ALL_RANKS;
}

/* Returns how long the run took. */
static double run(struct session *session, unsigned backend, uint64_t repeats, bool whole,
		  double *figures)
{
	struct trial *trial = &session->trials[backend];
	int64_t start = clock_nanoseconds();

	trial->whole = whole || session->workload->touched;
	/* Payloads shorter than a word see only the low bits, so those change too. */
	trial->serial = ++session->runs * ((UINT64_C(1) << 40) + 101);
	if (takes_part(session->workload))
		session->workload->pattern->run(trial, repeats, figures);
	return (double)(clock_nanoseconds() - start);
}

/* What a run costs whatever its length, such as filling a deep queue, is left out. */
static void calibrate(struct session *session, unsigned backend)
{
	double figures[PATTERN_MAX_METRICS], shortest;
	uint64_t repeats = 1;

	attend(session, backend);
	run(session, backend, 1, true, figures);
	shortest = run(session, backend, 1, false, figures);
	for (bool settled = false; !settled;) {
		double spent = run(session, backend, repeats, false, figures);

		shortest = fmin(shortest, spent);
		settled = spent - shortest >= SAMPLE_NANOSECONDS / 2 ||
			  (shortest >= SAMPLE_NANOSECONDS && !queue_depth(session->workload));
		job_broadcast(&settled, sizeof(settled));
		if (!settled)
			repeats *= 2;
	}
	session->repeats[backend] = repeats;
}

static double probe(const struct session *session)
{
	if (!session->floor || job.spins != JOB_SPINS_ALONE || job.rank > 1)
		return 0;
	return floor_probe(session->floor);
}

static void record(struct logbook *logbook, struct sample *sample, double before, double after)
{
	if (job.rank)
		return;
	sample->hop = (before + after) / 2;
	sample->placement = floor_placement(before);
	if (sample->placement == floor_placement(after))
		logbook->samples[logbook->sample_count++] = *sample;
	else
		logbook->dropped++;
}

static bool on_any_rank(bool mine)
{
	char objection[JOB_TEXT_SIZE] = { mine };

	return !job_agree(objection);
}

static void take_sample(struct session *session, unsigned backend)
{
	struct sample sample = { .backend = backend };
	double before, elapsed;
	int64_t used;

	attend(session, backend);
	/* One run checks every byte; the next brings the caches back to their steady state. */
	run(session, backend, 1, true, sample.figures);
	run(session, backend, 1, false, sample.figures);
	job_barrier();
	before = probe(session);
	used = -clock_read(CLOCK_PROCESS_CPUTIME_ID);
	elapsed = run(session, backend, session->repeats[backend], false, sample.figures);
	used += clock_read(CLOCK_PROCESS_CPUTIME_ID);
	sample.disturbed = session->floor &&
			   on_any_rank(before > 0 && (double)used < LEAST_CORE_SHARE * elapsed &&
				       session->workload->route.completion != COMPLETION_BLOCK);
	record(session->logbook, &sample, before, probe(session));
}

static void alternate(struct session *session)
{
	unsigned count = session->sampling->backend_count;
	bool more = false;
	int64_t deadline;

	for (unsigned backend = 0; backend < count; backend++) {
		if (!session->trials[backend].channel)
			continue;
		calibrate(session, backend);
		more = true;
	}
	deadline = clock_nanoseconds() + (int64_t)(session->sampling->seconds * 1e9 *
						   __builtin_popcount(session->wanted) / count);
	for (unsigned round = 1; more; round++) {
		for (unsigned backend = 0; backend < count; backend++)
			if (session->trials[backend].channel)
				take_sample(session, backend);
		more = (round < LEAST_ROUNDS || clock_nanoseconds() < deadline) &&
		       (round + 1) * count <= MAX_SAMPLES;
		job_broadcast(&more, sizeof(more));
	}
}

static void sample_once(struct session *session)
{
	struct sample sample = { .backend = __builtin_ctz(session->wanted) };

	if (!session->trials[sample.backend].channel)
		return;
	run(session, sample.backend, 1, true, sample.figures);
	record(session->logbook, &sample, 0, 0);
}

static void run_rank(void *argument)
{
	struct session *session = argument;
	const struct workload *workload = session->workload;
	unsigned count = session->sampling->backend_count, traits = workload->pattern->traits;
	struct memory buffers = memory_map(sampler_footprint(workload), false);

	for (unsigned backend = 0; backend < count; backend++) {
		if (!(session->wanted & 1u << backend))
			continue;
		if (session->sampling->settings[backend])
			putenv(session->sampling->settings[backend]);
		open_trial(session, backend, &buffers);
	}
	if (traits & TRAIT_FRESH) {
		sample_once(session);
	} else {
		if (job_narrow(traits & TRAIT_ALL_RANKS ? job.ranks : 2))
			alternate(session);
		job_widen();
	}
	for (unsigned backend = 0; backend < count; backend++) {
		struct channel *channel = session->trials[backend].channel;

		if (!channel)
			continue;
		attend(session, backend);
		job_barrier();
		job.idle = NULL;
		channel->close(channel);
	}
	memory_unmap(&buffers);
}

static void keep(struct measurement *measurement, const struct logbook *logbook, unsigned wanted)
{
	size_t count = measurement->sample_count + logbook->sample_count;

	measurement->samples = reallocarray(measurement->samples, count + 1, sizeof(struct sample));
	if (!measurement->samples)
		job_fail("out of memory");
	memcpy(measurement->samples + measurement->sample_count, logbook->samples,
	       logbook->sample_count * sizeof(struct sample));
	measurement->sample_count = count;
	measurement->dropped += logbook->dropped;
	for (unsigned backend = 0; backend < MAX_BACKENDS; backend++)
		if (wanted & 1u << backend)
			memcpy(measurement->excuses[backend], logbook->excuses[backend],
			       JOB_TEXT_SIZE);
}

/* A back end that breaks down is left out, and the job runs again with the others. */
static void run_jobs(const struct sampling *sampling, struct measurement *measurement,
		     unsigned wanted)
{
	while (wanted) {
		struct session session = {
			.sampling = sampling,
			.workload = &measurement->workload,
			.wanted = wanted,
			.logbook = job_shared_memory(sizeof(struct logbook)),
			.floor = job.fixed_ranks ? NULL : floor_create(),
		};
		struct job_request request = { session.workload->ranks,
					       thread_count(session.workload), sampling->patience,
					       run_rank, &session };
		char failure[JOB_TEXT_SIZE];

		session.logbook->current = __builtin_ctz(wanted);
		if (job_run(&request, failure)) {
			keep(measurement, session.logbook, wanted);
			wanted = 0;
		} else {
			unsigned culprit = session.logbook->current;

			memcpy(measurement->excuses[culprit], failure, JOB_TEXT_SIZE);
			measurement->failed[culprit] = true;
			wanted &= ~(1u << culprit);
		}
		munmap(session.logbook, sizeof(struct logbook));
		if (session.floor)
			floor_destroy(session.floor);
	}
}

/* Libraries read their settings once, so a back end with a setting needs processes of its own. */
void sampler_measure(const struct sampling *sampling, struct measurement *measurement)
{
	bool fresh = measurement->workload.pattern->traits & TRAIT_FRESH;
	unsigned together = 0, apart = 0;

	for (unsigned backend = 0; backend < sampling->backend_count; backend++)
		if (!measurement->failed[backend])
			*(fresh || sampling->settings[backend] ? &apart : &together) |= 1u
											<< backend;
	run_jobs(sampling, measurement, together);
	for (unsigned backend = 0; backend < sampling->backend_count; backend++)
		run_jobs(sampling, measurement, apart & 1u << backend);
}
