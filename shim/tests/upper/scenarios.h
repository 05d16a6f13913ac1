/* The scenarios for the layers above the core, which main.c runs. */
#ifndef UPPER_SCENARIOS_H
#define UPPER_SCENARIOS_H

#include "../rank.h"

#include <gasnet_coll.h>
#include <gasnet_vis.h>
#include <gasnet_weft.h>

/* Each list ends with an empty entry. */
extern const struct scenario collective_scenarios[], vis_scenarios[], extension_scenarios[],
	misuse_scenarios[], call_scenarios[], wait_scenarios[], prototype_scenarios[];

#endif
