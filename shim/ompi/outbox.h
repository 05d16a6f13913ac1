/* Hands sends to libfabric in order, and keeps those that it has no room for. */
#ifndef SHIM_OMPI_OUTBOX_H
#define SHIM_OMPI_OUTBOX_H

#include "request.h"

/* The oldest send that waits. While there is one, no other may go straight to libfabric. */
extern struct weft_request *_Atomic weft_outbox_first __attribute__((visibility("hidden")));

/* Takes a send that has begun, and whose bytes are ready. Never waits. */
void weft_outbox_post(struct weft_request *request);
void weft_outbox_retry(void);
/* Tells the sender of a synchronous message that it has been received. */
void weft_outbox_post_receipt(ompi_communicator_t *communicator, int rank, uint32_t ticket);

/* Returns whether the message has gone, with no completion to come. */
weft_inline bool weft_outbox_inject(const void *bytes, size_t size, fi_addr_t address, uint64_t tag,
				    uint64_t data)
{
	return weft_likely(size <= weft_endpoint.inject_size && address != FI_ADDR_NOTAVAIL &&
			   !weft_load_acquire(&weft_outbox_first)) &&
	       weft_likely(!fi_tinjectdata(weft_endpoint.ep, bytes, size, data, address, tag));
}

#endif
