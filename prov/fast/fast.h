/*
 * The inline paths: the common calls, done on the ring itself with as few instructions as can be.
 * This folder alone sees both core and the ring. Each path does everything or nothing, leaves the
 * bookkeeping to core's own functions, and can be turned off by --disable-inline-paths.
 */
#ifndef WEFT_FAST_FAST_H
#define WEFT_FAST_FAST_H

#include "core/connection/operation.h"
#include "shm/ring_link.h"

#ifndef WEFT_INLINE_PATHS
#define WEFT_INLINE_PATHS true
#endif

/* The longest payload that shares a cache line with its headers. */
#define WEFT_LINE_PAYLOAD (WEFT_LINE - WEFT_RING_STAMP - sizeof(struct weft_message_header))

/* The connection at an index of the AV, if it has been used before. */
weft_inline struct weft_connection *weft_fast_route(const struct weft_endpoint *endpoint,
						    fi_addr_t address)
{
	return WEFT_INLINE_PATHS ? weft_connection_routed(endpoint, address) : NULL;
}

#endif
