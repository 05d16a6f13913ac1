/* Runs a broadcast or a reduction within each host and between one leader of each. */
#ifndef SHIM_OMPI_HOSTS_H
#define SHIM_OMPI_HOSTS_H

#include "team.h"

/* Where a rank is. Its host's number is also that of the host's leader among the leaders. */
struct weft_seat {
	uint32_t host, place;
};

struct weft_hosts {
	struct weft_team all;
	bool is_flat; /* it is known that there is one host, or one rank on each */
	struct weft_seat *seats;
	struct weft_team neighbours, leaders;
};

void weft_hosts_init(struct weft_hosts *hosts, ompi_communicator_t *communicator);
void weft_hosts_free(struct weft_hosts *hosts);
int weft_hosts_run_in_levels(struct weft_hosts *hosts, const struct weft_collective *call);

/* Hosts need not hold consecutive ranks, so they cannot keep a reduction's order. */
weft_inline int weft_hosts_run(struct weft_hosts *hosts, const struct weft_collective *call)
{
	return hosts->is_flat || call->keeps_order ? weft_team_run(&hosts->all, call, 0)
						   : weft_hosts_run_in_levels(hosts, call);
}

#endif
