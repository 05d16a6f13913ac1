/* The ranks of a tool, as one of them sees them. The shim's launchers start and connect them. */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include "launch/supervisor.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

#define JOB_MAX_RANKS GEXI_MAX_LOCAL_RANKS
#define JOB_TEXT_SIZE 200

/* Empty polls between two yields: too many for a short wait, unless ranks must share a core. */
#define JOB_SPINS_ALONE 4096
#define JOB_SPINS_CROWDED 2

/* Where forked ranks leave the first failure for their parent. */
struct job_failure {
	atomic_bool claimed;
	char cause[JOB_TEXT_SIZE];
};

struct job {
	const struct gexi_launcher *launcher; /* NULL in the parent of forked ranks */
	struct job_failure *failure;          /* NULL unless this is a forked rank */
	unsigned rank;
	unsigned ranks;
	unsigned fixed_ranks; /* how many an outside launcher started, or 0 if ranks are forked */
	unsigned hosts;
	char pair_hosts[2][HOST_NAME_MAX + 1]; /* of ranks 0 and 1, under an outside launcher */
	const char *subject;                   /* the back end in use, to name if the job stalls */
	unsigned patience; /* seconds between collectives after which the job is given up, or 0 */
	unsigned spins;
	void (*idle)(void *argument); /* if set, called while job_gather waits */
	void *idle_argument;
};

extern struct job job;

/* Comes before a launcher is used, to take its errors and its waits. */
void job_prepare(void);
/* Follows the joining of a launcher. */
void job_enter(const struct gexi_launcher *launcher);
/* Leaves an outside launcher's job, if there is one. */
void job_finish(void);

/* Fails the job if no collective follows within `seconds`, then or after any other. 0 stops that.
 */
void job_watch(unsigned seconds);

/* Zeroed memory that forked ranks share with their parent. */
void *job_shared_memory(size_t size);
void *job_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
_Noreturn void job_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Collective. `all` receives `size` bytes from each rank. */
void job_gather(const void *mine, size_t size, void *all);
void job_barrier(void);

/* Collective. Everyone receives rank 0's `data`. */
void job_broadcast(void *data, size_t size);

/* Collective. Returns true if every rank passed an empty text, and else the first one's text. */
bool job_agree(char objection[JOB_TEXT_SIZE]);

static inline void job_relax(unsigned *empty_polls)
{
	if (++*empty_polls < job.spins)
		return;
	*empty_polls = 0;
	sched_yield();
}

#endif
