/* Waits for a launcher's fence, and keeps the provider going meanwhile. */
#include "launch/fence.h"

#include "fabric/fabric.h"

#define PROGRESS_PERIOD_MS 1
#define IDLE_PERIOD_MS 1000

/* A rank that is still on its way here may need this one's provider to send, or to answer. */
void gexi_pass_fence(enum gexi_fence (*await_fence)(unsigned int milliseconds))
{
	enum gexi_fence fence;

	while ((fence = await_fence(gexi_fabric.endpoint ? PROGRESS_PERIOD_MS : IDLE_PERIOD_MS)) ==
	       GEXI_FENCE_WAITING)
		gexi_fabric_progress_locking();
	if (fence == GEXI_FENCE_BROKEN)
		gexi_fatal("start-up", "the launcher's barrier failed; has another rank died?");
}

void gexi_launcher_barrier(const struct gexi_launcher *launcher)
{
	launcher->start_fence();
	gexi_pass_fence(launcher->await_fence);
}
