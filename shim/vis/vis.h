/*
 * One non-contiguous put or get. shapes.c cuts it into runs of evenly spaced pieces; transfer.c
 * copies each run, or puts or gets its pieces, or leaves small ones to packet.c.
 */
#ifndef SHIM_VIS_H
#define SHIM_VIS_H

#include "am/am.h"

#include <gasnet_vis.h>

struct gexi_vis_side {
	char *address;
	ptrdiff_t stride;
};

struct gexi_vis_run {
	struct gexi_vis_side target, source;
	size_t size;  /* of a piece; not 0 */
	size_t count; /* not 0 */
};

struct gexi_vis_transfer {
	const struct gexi_vis_call *call;
	gex_Event_t root;    /* of an explicit or blocking call, once it has work in flight */
	gex_Event_t counted; /* what the work in flight counts on */
	struct gexi_vis_packet *packet; /* being filled */
};

static inline bool gexi_vis_is_put(const struct gexi_vis_transfer *transfer)
{
	return transfer->call->direction == GEX_EC_PUT;
}

/* copy.c */

void gexi_vis_copy(const struct gexi_vis_run *run);

/* transfer.c */

void gexi_vis_init(void);

/* Whether GEX_FLAG_IMMEDIATE stops the call. If not, nothing in it waits for the peer. */
bool gexi_vis_is_refused(const struct gexi_vis_call *call);
void gexi_vis_move(struct gexi_vis_transfer *transfer, const struct gexi_vis_run *run);
gex_Event_t gexi_vis_finish(struct gexi_vis_transfer *transfer);

/* packet.c */

void gexi_vis_packets_init(void);
void gexi_vis_pack(struct gexi_vis_transfer *transfer, const struct gexi_vis_run *run);
void gexi_vis_send_packet(struct gexi_vis_transfer *transfer);

#endif
