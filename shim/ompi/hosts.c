/* Finds a communicator's hosts at its first call, and composes calls on the two levels. */
#include "hosts.h"

#include "layout.h"

#include <stdlib.h>

void weft_hosts_init(struct weft_hosts *hosts, ompi_communicator_t *communicator)
{
	*hosts = (struct weft_hosts){ .is_flat = ompi_comm_size(communicator) <= 2 };
	hosts->all.communicator = communicator;
	hosts->all.member.rank = ompi_comm_rank(communicator);
	hosts->all.member.size = ompi_comm_size(communicator);
	hosts->neighbours.communicator = hosts->leaders.communicator = communicator;
}

void weft_hosts_free(struct weft_hosts *hosts)
{
	weft_team_free(&hosts->all);
	weft_team_free(&hosts->neighbours);
	weft_team_free(&hosts->leaders);
	free(hosts->seats);
}

/* Open MPI makes an object for a process of this host at the start, and for others on demand. */
static uint32_t first_neighbour(ompi_communicator_t *communicator)
{
	int rank = 0;

	for (; rank < ompi_comm_rank(communicator); rank++) {
		ompi_proc_t *process =
			ompi_group_peer_lookup_existing(communicator->c_local_group, rank);

		if (process && OPAL_PROC_ON_LOCAL_NODE(process->super.proc_flags))
			break;
	}
	return rank;
}

/* Each seat's host starts as a rank of that host: an earlier one, or its own if it leads. */
static void take_seats(struct weft_hosts *hosts, int *populations)
{
	struct weft_team *neighbours = &hosts->neighbours, *leaders = &hosts->leaders;
	struct weft_member all = hosts->all.member;
	struct weft_seat *seats = hosts->seats;

	for (uint32_t rank = 0; rank < all.size; rank++) {
		if (seats[rank].host == rank) {
			leaders->ranks[leaders->member.size] = (int)rank;
			seats[rank].host = leaders->member.size++;
		} else {
			seats[rank].host = seats[seats[rank].host].host;
		}
		seats[rank].place = populations[seats[rank].host]++;
	}
	leaders->member.rank = seats[all.rank].host;
	neighbours->member.rank = seats[all.rank].place;
	for (uint32_t rank = 0; rank < all.size; rank++)
		if (seats[rank].host == leaders->member.rank)
			neighbours->ranks[neighbours->member.size++] = (int)rank;
	hosts->is_flat = leaders->member.size == 1 || leaders->member.size == all.size;
}

/* Ranks of different jobs may disagree on who is near, so all go by what each says of itself. */
static int survey(struct weft_hosts *hosts)
{
	size_t size = hosts->all.member.size;
	struct weft_seat own = { .host = first_neighbour(hosts->all.communicator) };
	struct weft_seat *seats = calloc(size, sizeof(*seats));
	int *neighbours = calloc(size, sizeof(int)), *leaders = calloc(size, sizeof(int));
	int *populations = calloc(size, sizeof(int));
	int error = OMPI_ERR_OUT_OF_RESOURCE;

	if (seats && neighbours && leaders && populations)
		error = weft_team_run(&hosts->all,
				      &(struct weft_collective){ .kind = WEFT_GATHER_TO_ALL,
								 .target = seats,
								 .source = &own,
								 .count = 1,
								 .element_size = sizeof(own) },
				      0);
	if (error) {
		free(seats);
		free(neighbours);
		free(leaders);
	} else {
		hosts->seats = seats;
		hosts->neighbours.ranks = neighbours;
		hosts->leaders.ranks = leaders;
		take_seats(hosts, populations);
	}
	free(populations);
	return error;
}

static int step(struct weft_team *team, struct weft_collective call, enum weft_collective_kind kind,
		uint32_t root, const void *source, void *target, int failure)
{
	call.kind = kind;
	call.root = root;
	call.source = source;
	call.target = target;
	return weft_team_run(team, &call, failure);
}

static bool leads(const struct weft_hosts *hosts)
{
	return !hosts->neighbours.member.rank;
}

static int reduce_to_all(struct weft_hosts *hosts, const struct weft_collective *call)
{
	void *target = call->target;
	int error = step(&hosts->neighbours, *call, WEFT_REDUCE_TO_ONE, 0, call->source, target, 0);

	if (leads(hosts))
		error = step(&hosts->leaders, *call, WEFT_REDUCE_TO_ALL, 0, target, target, error);
	return step(&hosts->neighbours, *call, WEFT_BROADCAST, 0, target, target, error);
}

/* A root that does not lead serves its own host first, and so its leader. */
static int broadcast(struct weft_hosts *hosts, const struct weft_collective *call)
{
	struct weft_seat root = hosts->seats[call->root];
	bool starts_here = root.host == hosts->leaders.member.rank && root.place;
	void *data = call->target;
	int error = 0;

	if (starts_here)
		error = step(&hosts->neighbours, *call, WEFT_BROADCAST, root.place, data, data,
			     error);
	if (leads(hosts))
		error = step(&hosts->leaders, *call, WEFT_BROADCAST, root.host, data, data, error);
	if (!starts_here)
		error = step(&hosts->neighbours, *call, WEFT_BROADCAST, 0, data, data, error);
	return error;
}

/* The root's host comes last, and its leader brings the other hosts' share. */
static int reduce_to_one(struct weft_hosts *hosts, const struct weft_collective *call)
{
	struct weft_seat root = hosts->seats[call->root];
	bool ends_here = root.host == hosts->leaders.member.rank;
	void *partial = leads(hosts) ? weft_staging_take(call->count * call->element_size) : NULL;
	int error = 0;

	if (leads(hosts) && !partial)
		return OMPI_ERR_OUT_OF_RESOURCE;
	if (!ends_here)
		error = step(&hosts->neighbours, *call, WEFT_REDUCE_TO_ONE, 0, call->source,
			     partial, error);
	if (partial)
		error = step(&hosts->leaders, *call, WEFT_REDUCE_TO_ONE, root.host,
			     ends_here ? call->source : partial, ends_here ? partial : NULL, error);
	if (ends_here)
		error = step(&hosts->neighbours, *call, WEFT_REDUCE_TO_ONE, root.place,
			     partial ?: call->source, call->target, error);
	if (partial)
		weft_staging_return(partial);
	return error;
}

int weft_hosts_run_in_levels(struct weft_hosts *hosts, const struct weft_collective *call)
{
	int error = hosts->seats ? 0 : survey(hosts);

	if (error || hosts->is_flat)
		return error ?: weft_team_run(&hosts->all, call, 0);
	if (call->kind == WEFT_BROADCAST)
		return broadcast(hosts, call);
	return call->kind == WEFT_REDUCE_TO_ALL ? reduce_to_all(hosts, call)
						: reduce_to_one(hosts, call);
}
