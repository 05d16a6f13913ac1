/* Finds out which launcher started this process, and refuses one that it cannot talk to. */
#include "launch/detect.h"

#include "launch/supervisor.h"

#include <stdlib.h>

static uint32_t count_in(const char *variable)
{
	const char *text = getenv(variable);

	return text ? gexi_parse_rank_count(text, UINT32_MAX) : 0;
}

/* Without this, each process would run as a job of its own, and nobody would be told. */
static void refuse_lone_copies(void)
{
	static const char *const sizes[] = { "PMI_SIZE", "OMPI_COMM_WORLD_SIZE" };

	if (count_in("SLURM_STEP_NUM_TASKS") > 1)
		gexi_launch_error(
			"srun started %u tasks with no way to find one another; add --mpi=pmi2 "
			"or --mpi=pmix to it, or set GASNET_PSHM_NODES=1 for separate jobs",
			count_in("SLURM_STEP_NUM_TASKS"));
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
		if (count_in(sizes[i]) > 1)
			gexi_launch_error(
				"the launcher set %s=%u, but offers neither PMIx nor PMI_FD; "
				"turn its PMIx on, or set GASNET_PSHM_NODES=1 for separate jobs",
				sizes[i], count_in(sizes[i]));
}

const struct gexi_launcher *gexi_join_launcher(bool wants_fork)
{
	bool has_pmi = getenv("PMI_FD") && (count_in("PMI_SIZE") > 1 || !wants_fork);

	if (getenv(GEXI_RANK_VARIABLE))
		return gexi_join_supervisor();
	/* srun starts the daemons of mpirun and mpiexec, whose ranks inherit its variables too. */
	if (getenv("PMIX_RANK") && (!has_pmi || getenv("OMPI_COMM_WORLD_RANK")))
		return gexi_join_pmix();
	if (has_pmi)
		return gexi_join_pmi();
	if (!wants_fork)
		refuse_lone_copies();
	return NULL;
}
