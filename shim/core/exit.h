/* What start-up, polls and signal handlers need of a rank's exit. */
#ifndef SHIM_EXIT_H
#define SHIM_EXIT_H

#include "launch/launcher.h"

#include <stdatomic.h>

/* Set once the launcher is ending the job, and waits only for this process to go. */
extern atomic_bool gexi_terminated;

void gexi_catch_exit(const struct gexi_parting *steps);

#endif
