/* The put that gasnet_rma.h declares as a leaf, which must not call back into the client. */
#include "base/base.h"

gex_Event_t gexi_put_leaf(gex_TM_t tm, gex_Rank_t rank, void *target, const void *source,
			  size_t size, gex_Event_t *lc_opt, gex_Flags_t flags, enum gexi_sync sync)
{
	bool was_in_handler = gexi_thread.in_handler;
	gex_Event_t event;

	/* As in a handler, polls move data and run nothing. */
	gexi_thread.in_handler = true;
	event = gexi_put_unmapped(tm, rank, target, source, size, lc_opt, flags, sync);
	gexi_thread.in_handler = was_in_handler;
	return event;
}
