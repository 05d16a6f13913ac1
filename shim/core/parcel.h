/* Tagged messages between neighbours. The calls are those of core.h, and need the lock. */
#ifndef SHIM_PARCEL_H
#define SHIM_PARCEL_H

#include "base/event.h"

void gexi_parcels_init(void);

void gexi_parcel_send(gex_Rank_t jobrank, uint64_t tag, const void *source, size_t size, bool copy,
		      gex_Event_t event);
void gexi_parcel_receive(uint64_t tag, void *target, size_t size, gex_Event_t event);
void gexi_parcel_cancel_receives(gex_Event_t event);

#endif
