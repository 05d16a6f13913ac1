/* What the files of the extension share, and what start-up needs of it. */
#ifndef SHIM_EXT_H
#define SHIM_EXT_H

#include "fabric/lifeline.h"

#include <gasnet_weft.h>
#include <stdbool.h>

void gexi_notify_init(void);

/*
 * From now on a rank that is killed does not end the job. Messages to it are dropped, and puts,
 * gets and atomics aimed at it complete with their event failed. `lifelines` is by job rank.
 */
void gexi_survive(const struct gexi_lifeline *lifelines);

/* Marks every rank that can be known by now to have died. Takes the lock. */
void gexi_find_deaths(void);

/* Whether a rank has died since the client last called gexw_QueryHealth. */
bool gexi_has_unreported_death(void);

#endif
