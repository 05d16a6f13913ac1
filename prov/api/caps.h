/* What the provider promises through fi_getinfo. */
#ifndef WEFT_API_CAPS_H
#define WEFT_API_CAPS_H

#include "base/iov.h"
#include "core/limits.h"

#include <rdma/fabric.h>

#define WEFT_PRIMARY_CAPS                                                                          \
	(FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV | FI_NAMED_RX_CTX)
#define WEFT_MODIFIER_CAPS                                                                         \
	(FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define WEFT_SECONDARY_CAPS                                                                        \
	(FI_MULTI_RECV | FI_SOURCE | FI_SOURCE_ERR | FI_RMA_EVENT | FI_SHARED_AV | FI_TRIGGER |    \
	 FI_FENCE | FI_LOCAL_COMM | FI_REMOTE_COMM)
#define WEFT_CAPS (WEFT_PRIMARY_CAPS | WEFT_MODIFIER_CAPS | WEFT_SECONDARY_CAPS)

#define WEFT_TRANSFER_CAPS (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC)
#define WEFT_TX_CAPS                                                                               \
	(WEFT_TRANSFER_CAPS | FI_SEND | FI_READ | FI_WRITE | FI_NAMED_RX_CTX | FI_TRIGGER |        \
	 FI_FENCE)
#define WEFT_RX_CAPS                                                                               \
	(WEFT_TRANSFER_CAPS | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | FI_DIRECTED_RECV |      \
	 FI_MULTI_RECV | FI_SOURCE | FI_SOURCE_ERR | FI_RMA_EVENT | FI_TRIGGER)

/* "weft" in ASCII, with the bit that marks a provider's own value. */
#define WEFT_PROTOCOL (1U << 31 | 0x77656674U)

/* The part of fi_domain_attr that every runtime since 1.17 allocates. */
#define WEFT_DOMAIN_ATTR_SIZE (offsetof(struct fi_domain_attr, tclass) + sizeof(uint32_t))

#define WEFT_COMPLETION_LEVELS                                                                     \
	(FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)
#define WEFT_TX_OP_FLAGS (FI_COMPLETION | FI_INJECT | FI_TRIGGER | WEFT_COMPLETION_LEVELS)
#define WEFT_RX_OP_FLAGS (FI_COMPLETION | FI_MULTI_RECV | FI_TRIGGER)

#endif
