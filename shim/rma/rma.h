/* Puts and gets, for the rest of the library. */
#ifndef SHIM_RMA_H
#define SHIM_RMA_H

#include "progress/progress.h"

struct gexi_transfer {
	gex_Rank_t jobrank;
	const struct gexi_bound_segment *segment;
	const void *remote;
	void *local;
	size_t size;
	bool is_put;
	bool copy; /* the source is free on return */
	gex_Flags_t flags;
	gex_Event_t event, local_event;
};

/* Takes any size and any rank, mapped or not. Returns false if GEX_FLAG_IMMEDIATE stopped it. */
bool gexi_transfer_start(const struct gexi_transfer *transfer);

#endif
