/* A channel is one rank's open back end: all that a pattern knows of libfabric or UCX. */
#ifndef BENCH_CHANNEL_H
#define BENCH_CHANNEL_H

#include "job/job.h"
#include "memory.h"

#include <stdatomic.h>
#include <stdint.h>

#define CHANNEL_MAX_IOVECS 16

enum message_api {
	API_TAGGED,
	API_UNTAGGED,
	API_MULTI_RECEIVE
};
enum completion_style {
	COMPLETION_POLL,
	COMPLETION_BLOCK,
	COMPLETION_COUNTER
};
enum access {
	ACCESS_NONE,
	ACCESS_RMA,
	ACCESS_ATOMIC
};
enum direction {
	TRANSMIT,
	RECEIVE
};

/* Which of a library's ways a workload takes. All zeroes is the usual one. */
struct route {
	enum message_api api;
	enum completion_style completion;
	unsigned iovecs; /* pieces of each message; 0 for a plain buffer */
	bool thread_safe;
	bool shareable;         /* the target's region lies in memory that a peer could map */
	bool transmit_complete; /* RMA does not ask for delivery completion */
};

struct channel_needs {
	struct route route;
	enum access access;
	unsigned threads;
	bool ping_pong;               /* and nothing else */
	size_t largest;               /* transfer */
	size_t receives;              /* posted at once */
	const struct memory *buffers; /* holds every local buffer */
	size_t region_size;
};

/* Operations are posted, retrying while the back end is busy. Any error ends the job. */
struct channel {
	long pending[2]; /* by direction; only the thread that owns the channel touches these */
	void (*send)(struct channel *channel, unsigned peer, uint64_t tag, char *data, size_t size);
	void (*receive)(struct channel *channel, uint64_t tag, char *data, size_t size);
	/* Both return whether anything completed. `wait` may sleep until something does. */
	bool (*progress)(struct channel *channel);
	bool (*wait)(struct channel *channel);

	/* These complete at the target. Atomics work on 64-bit words. */
	void (*write)(struct channel *channel, unsigned peer, size_t offset, char *data,
		      size_t size);
	void (*read)(struct channel *channel, unsigned peer, size_t offset, char *data,
		     size_t size);
	void (*add)(struct channel *channel, unsigned peer, size_t offset, char *data, size_t size);
	void (*fetch_add)(struct channel *channel, unsigned peer, size_t offset, char *operand,
			  char *result);
	char *region; /* what peers reach through them */

	void (*register_and_release)(struct channel *channel, char *data, size_t size);
	/* A second thread's handle on the same endpoint, to be released with free. */
	struct channel *(*share)(struct channel *channel);
	atomic_long completed_elsewhere[2];     /* by another thread's progress */
	void (*close)(struct channel *channel); /* collective */
};

/* Collective. Returns every rank's bytes, `*stride` apart, to be released with free. */
char *channel_exchange(const void *mine, size_t size, size_t *stride);

/* Takes over the completions that other threads saw, and returns whether there were any. */
bool channel_collect(struct channel *channel);

static inline void channel_finish(struct channel *channel, enum direction direction)
{
	unsigned empty_polls = 0;

	while (channel->pending[direction])
		if (!channel->wait(channel))
			job_relax(&empty_polls);
}

static inline void channel_finish_all(struct channel *channel)
{
	channel_finish(channel, RECEIVE);
	channel_finish(channel, TRANSMIT);
}

#endif
