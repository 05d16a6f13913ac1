/* Survivor mode's search for dead ranks. */
#ifndef SHIM_SURVIVAL_H
#define SHIM_SURVIVAL_H

#include "fabric/lifeline.h"

/*
 * From now on a rank that is killed does not end the job. Messages to it are dropped, and puts,
 * gets and atomics aimed at it complete with their event failed. `lifelines` is by job rank.
 */
void gexi_survive(const struct gexi_lifeline *lifelines);

/* Marks every rank that can be known by now to have died. Takes the lock. */
void gexi_find_deaths(void);

#endif
