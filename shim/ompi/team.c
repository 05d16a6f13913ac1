/* Runs a plan to its end. It needs only messages that keep their order, so any pml will do. */
#include "team.h"

#include <ompi/mca/coll/base/coll_tags.h>
#include <ompi/mca/pml/pml.h>
#include <stdlib.h>

/* Blocking collectives come in one order and leave no message behind, so they may share a tag. */
#define TAG MCA_COLL_BASE_TAG_ALLREDUCE
#define LARGEST_KEPT_SCRATCH (4 << 20)

static struct weft_plan *build(struct weft_team *team, const struct weft_collective *call)
{
	struct weft_plan *plan = &team->plans[team->oldest_plan++ % WEFT_TEAM_PLANS];
	void *transfers;

	if (!weft_plan_build(plan, call, team->member))
		return NULL;
	if (plan->length <= team->transfer_capacity)
		return plan;
	transfers = reallocarray(team->transfers, plan->length, sizeof(*team->transfers));
	if (!transfers) {
		weft_plan_free(plan);
		return NULL;
	}
	team->transfers = transfers;
	team->transfer_capacity = plan->length;
	return plan;
}

weft_inline struct weft_plan *plan_for(struct weft_team *team, const struct weft_collective *call)
{
	for (size_t i = 0; i < WEFT_TEAM_PLANS; i++)
		if (weft_plan_carries_out(&team->plans[i], call))
			return &team->plans[i];
	return build(team, call);
}

/* An empty message in place of data is a failed member's. */
static int verdict(int error, size_t expected, const ompi_status_public_t *status)
{
	return !error && expected && !status->_ucount ? MPI_ERR_OTHER : error;
}

static int wait_for_all(struct weft_transfer *transfers, size_t count)
{
	int first_error = 0;

	for (struct weft_transfer *transfer = transfers; transfer < transfers + count; transfer++) {
		ompi_status_public_t status;
		int error = ompi_request_wait(&transfer->request, &status);

		if (error)
			ompi_request_free(&transfer->request);
		first_error = first_error ?: verdict(error, transfer->expected, &status);
	}
	return first_error;
}

/*
 * A member that has failed still takes its part, so that no other waits for ever. It sends
 * messages of a wrong length, which fail their receivers in turn. `same_piece`, if not NULL, takes
 * the place of whatever the plan sends.
 */
weft_inline int run(struct weft_team *team, const struct weft_collective *call,
		    const void *same_piece, int failure)
{
	ompi_communicator_t *communicator = team->communicator;
	struct weft_plan *plan = plan_for(team, call);
	struct weft_transfer *transfer = team->transfers;
	ompi_status_public_t status;

	if (!plan)
		return OMPI_ERR_OUT_OF_RESOURCE;
	for (const struct weft_plan_action *action = plan->actions, *end = action + plan->length;
	     action < end; action++) {
		int peer = team->ranks ? team->ranks[action->peer] : (int)action->peer;
		int error = 0;

		if (action->kind == WEFT_DO_SEND) {
			error = MCA_PML_CALL(isend(failure ? "" : same_piece ?: action->from,
						   failure ? !action->size : action->size, MPI_BYTE,
						   peer, TAG, MCA_PML_BASE_SEND_STANDARD,
						   communicator, &transfer->request));
			transfer->expected = 0;
			transfer += !error && transfer->request != &ompi_request_empty;
		} else if (action->kind == WEFT_DO_RECEIVE && action[1].kind == WEFT_DO_WAIT) {
			error = MCA_PML_CALL(recv(action->to, action->size, MPI_BYTE, peer, TAG,
						  communicator, &status));
			error = verdict(error, action->size, &status);
		} else if (action->kind == WEFT_DO_RECEIVE) {
			error = MCA_PML_CALL(irecv(action->to, action->size, MPI_BYTE, peer, TAG,
						   communicator, &transfer->request));
			transfer->expected = action->size;
			transfer += !error;
		} else if (action->kind == WEFT_DO_WAIT) {
			if (transfer != team->transfers)
				error = wait_for_all(team->transfers, transfer - team->transfers);
			transfer = team->transfers;
		} else if (action->kind == WEFT_DO_COMBINE && !failure) {
			/* NOLINTNEXTLINE(*CallAndMessage): a reduction has a kernel. */
			call->combine(action->from, action->to, action->size / call->element_size,
				      call->context);
		} else if (!failure) {
			weft_copy_bytes(action->to, action->from, action->size);
		}
		failure = failure ?: error;
	}
	if (weft_unlikely(plan->scratch_size > LARGEST_KEPT_SCRATCH))
		weft_plan_free(plan);
	return failure;
}

int weft_team_run(struct weft_team *team, const struct weft_collective *call, int failure)
{
	return run(team, call, NULL, failure);
}

int weft_team_exchange(struct weft_team *team, const void *source, void *target, size_t piece)
{
	struct weft_collective call = { .kind = WEFT_ALL_TO_ALL,
					.target = target,
					.source = target,
					.count = piece,
					.element_size = 1 };
	char *own = (char *)target + team->member.rank * piece;

	if (own != source)
		weft_copy_bytes(own, source, piece);
	return run(team, &call, source, 0);
}

void weft_team_free(struct weft_team *team)
{
	for (size_t i = 0; i < WEFT_TEAM_PLANS; i++)
		weft_plan_free(&team->plans[i]);
	free(team->ranks);
	free(team->transfers);
}
