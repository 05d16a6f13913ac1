/* Waits for a launcher's fence. Neither call runs a handler. */
#ifndef SHIM_FENCE_H
#define SHIM_FENCE_H

#include "launch/launcher.h"

/* For a fence that has been started. Ends the job if it is broken. */
void gexi_pass_fence(enum gexi_fence (*await_fence)(unsigned int milliseconds));

void gexi_launcher_barrier(const struct gexi_launcher *launcher);

#endif
