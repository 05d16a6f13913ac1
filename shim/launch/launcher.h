/* How a rank meets the others and how they part: through a supervisor on this host, or PMIx. */
#ifndef SHIM_LAUNCHER_H
#define SHIM_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>

#define GEXI_EXCHANGE_LIMIT 512

struct gexi_launcher {
	/* Gathers up to GEXI_EXCHANGE_LIMIT bytes from each rank. */
	void (*allgather)(const void *mine, void *all, size_t size);
	void (*barrier)(void);

	/* Starts the time that the other ranks have to exit too. */
	void (*begin_exit)(int status);
	/* True once they all have, or the time is up. */
	bool (*may_exit)(void);
	/* `final` says that no exit handler will run after this. */
	void (*finish_exit)(int status, bool final);

	/* NULL if the launcher has no say in whether a job outlives a rank. */
	void (*survive)(void);
	bool (*is_dead)(unsigned int rank);
};

/* These set gasneti_mynode and gasneti_nodes, or return NULL if the job did not start that way. */
const struct gexi_launcher *gexi_join_supervisor(void);
const struct gexi_launcher *gexi_join_pmix(void);

/* Forks GASNET_PSHM_NODES ranks, or makes this process a job of one. */
const struct gexi_launcher *gexi_start_job(void);

#endif
