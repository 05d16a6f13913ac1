/* Waits for a launcher's fence, and lets the program work meanwhile. */
#include "launch/fence.h"

void gexi_pass_fence(enum gexi_fence (*await_fence)(unsigned int milliseconds))
{
	enum gexi_fence fence = await_fence(0);

	while (fence == GEXI_FENCE_WAITING)
		fence = await_fence(gexi_member.idle());
	if (fence == GEXI_FENCE_BROKEN)
		gexi_launch_error("the launcher's barrier failed; has another rank died?");
}

void gexi_launcher_barrier(const struct gexi_launcher *launcher)
{
	launcher->start_fence();
	gexi_pass_fence(launcher->await_fence);
}
