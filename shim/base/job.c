/* The state that all parts share. */
#include "base/base.h"

gex_Rank_t gasneti_mynode, gasneti_nodes;

/* Locks that are taken before start-up must work too. */
struct gexi_job gexi_job = { .threaded = true };

_Thread_local struct gexi_thread gexi_thread;
