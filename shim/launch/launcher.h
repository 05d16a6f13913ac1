/*
 * How a rank meets the others and how they part: through a supervisor on this host, PMIx or PMI.
 * The tools start their ranks this way too, so only join.c knows the rest of the shim.
 */
#ifndef SHIM_LAUNCHER_H
#define SHIM_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GEXI_EXCHANGE_LIMIT 384

/* This process. The program fills in all but `rank` and `size` before it starts or joins a job. */
struct gexi_member {
	uint32_t rank;
	uint32_t size;    /* under a supervisor it may be lowered, for the other ranks to sit out */
	const char *name; /* opens each line that the launcher prints */
	bool is_smp;      /* takes the smp conduit's shorter grace times */
	bool threaded;    /* gives back the cores that it was bound to by default */
	/* Ends the job, and does not return. */
	void (*fail)(const char *cause);
	/* Called while a fence waits. Returns the milliseconds to sleep before the next call. */
	unsigned int (*idle)(void);
};

extern struct gexi_member gexi_member;

_Noreturn void gexi_launch_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The steps by which a rank goes, in order. */
struct gexi_parting {
	/* The client's exit handlers are about to run, and nothing may cut them short. */
	void (*begin)(void);
	/* Starts the time that the other ranks have to exit too. */
	void (*leave)(int status, bool may_use_fabric);
	bool (*all_have_left)(void);
	/* Nothing else runs in this process afterwards. Returns the status to exit with. */
	int (*finish)(int status);

	/* In place of all those, after an error: ends the job at once. */
	void (*fail)(int status);
	/* Whether the ranks have been told to quit. Polls ask this, with the lock. */
	bool (*job_is_ending)(bool may_interrupt);
	/* Whether this rank has been sent SIGQUIT. A signal handler may ask. */
	bool (*was_signalled)(void);
};

enum gexi_fence {
	GEXI_FENCE_WAITING,
	GEXI_FENCE_PASSED,
	GEXI_FENCE_BROKEN,
};

struct gexi_launcher {
	/* Gathers up to GEXI_EXCHANGE_LIMIT bytes from each rank. */
	void (*allgather)(const void *mine, void *all, size_t size);
	void (*start_fence)(void);
	enum gexi_fence (*await_fence)(unsigned int milliseconds);

	/* From now on the job may outlive a rank. NULL if the launcher need not know. */
	void (*survive)(void);

	/* A supervisor has these. */
	const struct gexi_parting *parting;
	bool (*is_dead)(unsigned int rank);
	void (*note_death)(unsigned int rank);

	/* Other launchers have these. An abort may kill every rank at once. */
	void (*abort)(int status);
	void (*finalize)(void);
};

/* These set the member's rank and size. */
const struct gexi_launcher *gexi_join_supervisor(void);
const struct gexi_launcher *gexi_join_pmix(void);
const struct gexi_launcher *gexi_join_pmi(void);

/* Forks GASNET_PSHM_NODES ranks, or makes this process a job of one. */
const struct gexi_launcher *gexi_start_job(void);

#endif
