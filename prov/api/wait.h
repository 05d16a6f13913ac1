/* The wait objects of completion queues and counters. */
#ifndef WEFT_API_WAIT_H
#define WEFT_API_WAIT_H

#include "core/completion/waiter.h"
#include "core/runtime/polling.h"

#include <rdma/fi_eq.h>

/* Returns -FI_ENOSYS for a wait object that weft does not have. */
int weft_wait_check(const struct weft_domain *domain, enum fi_wait_obj object, uint64_t flags);
/* FI_GETWAIT and FI_GETWAITOBJ. */
int weft_wait_control(struct weft_waiter *waiter, enum fi_wait_obj object, int command,
		      void *argument);

#endif
