/* The state that all parts share. */
#include "base/base.h"
#include "base/ending.h"

gex_Rank_t gasneti_mynode, gasneti_nodes;

/* Locks that are taken before start-up must work too. */
struct gexi_job gexi_job = { .threaded = true };

struct gexi_ending gexi_ending;

_Thread_local struct gexi_thread gexi_thread;
