/* Makes a GASNet client the member of a job. */
#include "launch/join.h"

#include "base/base.h"
#include "fabric/fabric.h"
#include "launch/detect.h"

#include <stdlib.h>

#define PROGRESS_PERIOD_MS 1
#define IDLE_PERIOD_MS 1000

static void fail(const char *cause)
{
	gexi_fatal("start-up", "%s", cause);
}

/* A rank that is still on its way to the fence may need this one's provider to send, or answer. */
static unsigned int keep_provider_going(void)
{
	gexi_fabric_progress_locking();
	return gexi_fabric.endpoint ? PROGRESS_PERIOD_MS : IDLE_PERIOD_MS;
}

const struct gexi_launcher *gexi_join_job(bool is_smp)
{
	const char *forks = getenv("GASNET_PSHM_NODES");
	const struct gexi_launcher *launcher;

	gexi_member.is_smp = is_smp;
	gexi_member.threaded = gexi_job.threaded;
	gexi_member.fail = fail;
	gexi_member.idle = keep_provider_going;
	launcher = gexi_join_launcher(forks && *forks) ?: gexi_start_job();
	gasneti_mynode = gexi_member.rank;
	gasneti_nodes = gexi_member.size;
	return launcher;
}
