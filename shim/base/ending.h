/* How the lower layers end a rank, without knowing the ones that arrange it. */
#ifndef SHIM_ENDING_H
#define SHIM_ENDING_H

#include <stdatomic.h>
#include <stdbool.h>

struct gexi_ending {
	/* Tells the others that this rank has failed. NULL until it has joined them. */
	void (*fail)(int status);
	/* The last step of a rank that has left. Returns the status to exit with. */
	int (*finish)(int status);
	/* Peers may close their endpoints now, so a failed operation is no error. */
	atomic_bool is_leaving;
	/* A signal ends this rank, so the others have no reason to follow by themselves. */
	atomic_bool is_terminated;
};

extern struct gexi_ending gexi_ending;

#endif
