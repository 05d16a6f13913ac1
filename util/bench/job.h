/* The group of processes that runs a measurement: forked on this host, or started by PMIx. */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

#define JOB_MAX_RANKS 4096
#define JOB_MAX_GATHER 8192
#define JOB_TEXT_SIZE 200

/* Empty polls between two yields: too many for a short wait, unless ranks must share a core. */
#define JOB_SPINS_ALONE 4096
#define JOB_SPINS_CROWDED 2

struct job_request {
	unsigned ranks;
	unsigned threads;  /* in each rank */
	unsigned patience; /* seconds without a call to job_gather before the job is given up */
	void (*body)(void *argument);
	void *argument;
};

struct launcher {
	/* Returns false, with the cause in `failure`, if a rank failed, died or stalled. */
	bool (*run)(const struct job_request *request, char failure[JOB_TEXT_SIZE]);
	void (*gather)(const void *mine, size_t size, void *all);
	void (*narrow)(unsigned ranks);
	void (*widen)(void);
	void (*abort)(const char *cause);
	void (*finish)(void);
};

struct job {
	const struct launcher *launcher;
	unsigned rank;
	unsigned ranks;
	unsigned fixed_ranks; /* how many an outside launcher started, or 0 if ranks are forked */
	unsigned hosts;
	char pair_hosts[2][HOST_NAME_MAX + 1]; /* of ranks 0 and 1, under an outside launcher */
	const char *subject;                   /* the back end in use, to name if the job stalls */
	unsigned spins;
	void (*idle)(void *argument); /* if set, called while job_gather waits */
	void *idle_argument;
};

extern struct job job;

/* Zeroed memory that forked ranks share with their parent. */
void *job_shared_memory(size_t size);
void *job_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
_Noreturn void job_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Collective. `all` receives `size` bytes from each rank. */
static inline void job_gather(const void *mine, size_t size, void *all)
{
	job.launcher->gather(mine, size, all);
}

static inline void job_barrier(void)
{
	char nothing = 0;

	job_gather(&nothing, 0, &nothing);
}

/* Collective. Everyone receives rank 0's `data`. */
void job_broadcast(void *data, size_t size);

/* Collective. Returns true if every rank passed an empty text, and else the first one's text. */
bool job_agree(char objection[JOB_TEXT_SIZE]);

/*
 * Collective. After job_narrow, forked ranks from `ranks` up are out of the job and go straight
 * to job_widen, where they sleep until the others arrive. Returns whether the caller is still in.
 */
bool job_narrow(unsigned ranks);
void job_widen(void);

static inline void job_relax(unsigned *empty_polls)
{
	if (++*empty_polls < job.spins)
		return;
	*empty_polls = 0;
	sched_yield();
}

#endif
