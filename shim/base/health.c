/* Which ranks are known to be dead, in a job that may outlive some. */
#include "base/base.h"

static atomic_bool *dead; /* by job rank; NULL until deaths are allowed */

void gexi_allow_deaths(void)
{
	if (!dead)
		dead = gexi_allocate(gasneti_nodes, sizeof(*dead));
}

bool gexi_deaths_are_allowed(void)
{
	return dead;
}

bool gexi_is_dead(gex_Rank_t jobrank)
{
	return atomic_load(&gexi_job.deaths) && jobrank < gasneti_nodes && dead[jobrank];
}

/* The inline paths read the limits without atomics, and are right with either value. */
__attribute__((no_sanitize("thread"))) static void close_inline_paths(gex_Rank_t jobrank)
{
	for (gex_EP_Index_t index = 0; index < GASNET_MAXEPS; index++) {
		volatile struct gexi_bound_segment *segment = &gexi_bound_segments(index)[jobrank];

		segment->word_limit = 0;
		segment->mapped_size = 0;
	}
}

void gexi_mark_dead(gex_Rank_t jobrank)
{
	/* Its memory stays mapped, for threads that are using it, but new operations must fail. */
	if (!atomic_exchange(&dead[jobrank], true))
		atomic_fetch_add(&gexi_job.deaths, 1);
	close_inline_paths(jobrank);
}
