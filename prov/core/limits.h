/* The sizes and orders that core supports. */
#ifndef WEFT_CORE_LIMITS_H
#define WEFT_CORE_LIMITS_H

#include <rdma/fabric.h>

#define WEFT_MESSAGE_LIMIT ((size_t)1 << 47)
#define WEFT_INJECT_LIMIT 256
/* Bytes of the target that one atomic operation covers. */
#define WEFT_ATOMIC_LIMIT 16384
/* Operations that a transmit context has under way before posts return -FI_EAGAIN. */
#define WEFT_QUEUE_SIZE 4096
/* Transmit or receive contexts of a scalable endpoint. */
#define WEFT_CONTEXT_LIMIT 64

#define WEFT_ORDERS_AFTER_SEND (FI_ORDER_RAS | FI_ORDER_WAS)
#define WEFT_ORDERS_AFTER_RMA                                                                      \
	(FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | FI_ORDER_WAW | FI_ORDER_SAR | FI_ORDER_SAW | \
	 FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAR | FI_ORDER_RMA_WAW)
#define WEFT_ORDERS_AMONG_ATOMICS                                                                  \
	(FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW)
/* FI_ORDER_SAS always holds. The others cost speed, and hold only where they were asked for. */
#define WEFT_ORDERS                                                                                \
	(FI_ORDER_SAS | WEFT_ORDERS_AFTER_SEND | WEFT_ORDERS_AFTER_RMA | WEFT_ORDERS_AMONG_ATOMICS)

#endif
