/* The state that all parts share. */
#include "base/base.h"
#include "base/ending.h"

gex_Rank_t gasneti_mynode, gasneti_nodes;

/* Locks that are taken before start-up must work too. */
struct gexi_job gexi_job = { .threaded = true };

size_t gexi_area_offsets[GEXI_AREAS];
struct gexi_ending gexi_ending;

_Thread_local struct gexi_thread gexi_thread;
