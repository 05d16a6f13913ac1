/* The hosts that GASNet's variables, or a batch system, give a job. */
#ifndef SHIM_HOSTS_H
#define SHIM_HOSTS_H

#include <stdbool.h>
#include <stdint.h>

struct gexi_hosts {
	const char *variable; /* that gave them; NULL if none is set */
	char **names;
	uint32_t count;
};

/* Returns false, with errno set, if the file that `variable` names cannot be read. */
bool gexi_find_hosts(struct gexi_hosts *hosts);

bool gexi_is_this_host(const char *name);

/* The same for the hosts of Slurm's allocation, whose list only scontrol can expand. */
bool gexi_find_slurm_hosts(struct gexi_hosts *hosts);

#endif
