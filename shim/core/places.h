/* What the rest of the core may ask about where the ranks are. */
#ifndef SHIM_PLACES_H
#define SHIM_PLACES_H

#include "base/base.h"

#include <sys/types.h>

/* The process of a rank on this host, or 0 if this one cannot be sure to name it. */
pid_t gexi_process_of(gex_Rank_t jobrank);

/* Whether every rank opened the provider at start-up, and knows the others' addresses. */
bool gexi_all_are_connected(void);

#endif
