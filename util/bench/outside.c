/* Joins an outside launcher's job, and finds out where its ranks run. */
#include "outside.h"

#include "job/job.h"
#include "launch/detect.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int compare_names(const void *left, const void *right)
{
	return strcmp(left, right);
}

static void survey_hosts(void)
{
	char mine[HOST_NAME_MAX + 1] = "", (*names)[sizeof(mine)];
	long neighbours = 0;

	gethostname(mine, sizeof(mine));
	names = job_allocate(job.ranks + 1, sizeof(mine));
	job_gather(mine, sizeof(mine), names);
	memcpy(job.pair_hosts, names, sizeof(job.pair_hosts));
	qsort(names, job.ranks, sizeof(mine), compare_names);
	for (unsigned rank = 0; rank < job.ranks; rank++) {
		job.hosts += rank && strcmp(names[rank], names[rank - 1]) != 0;
		neighbours += !strcmp(names[rank], mine);
	}
	if (neighbours > sysconf(_SC_NPROCESSORS_ONLN))
		job.spins = JOB_SPINS_CROWDED;
	free(names);
}

void outside_join(void)
{
	const struct gexi_launcher *launcher;

	job_prepare();
	launcher = gexi_join_launcher(true);
	if (!launcher)
		return;
	job_enter(launcher);
	job.fixed_ranks = job.ranks;
	survey_hosts();
}
