/* Some or all ranks of a communicator, which carry out the planner's plans over the pml. */
#ifndef SHIM_OMPI_TEAM_H
#define SHIM_OMPI_TEAM_H

#include "plan/plan.h"

#include <ompi/communicator/communicator.h>

/* A loop of a program repeats a few calls, so their plans are kept. */
#define WEFT_TEAM_PLANS 4

struct weft_transfer {
	ompi_request_t *request;
	size_t expected; /* bytes, by a receive */
};

struct weft_team {
	ompi_communicator_t *communicator;
	struct weft_member member;
	int *ranks; /* each member's in the communicator, or NULL if they are the same */
	struct weft_plan plans[WEFT_TEAM_PLANS];
	unsigned oldest_plan;
	struct weft_transfer *transfers;
	size_t transfer_capacity;
};

/*
 * Returns one of Open MPI's error codes, with no transfer under way. `failure` is that of an
 * earlier step of the same collective, which the members that depend on this one then share.
 */
int weft_team_run(struct weft_team *team, const struct weft_collective *call, int failure);
/* Gathers to all in one step, as an all-to-all in which a member sends everyone the same piece. */
int weft_team_exchange(struct weft_team *team, const void *source, void *target, size_t piece);
void weft_team_free(struct weft_team *team);

#endif
