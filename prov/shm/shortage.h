/* A lack of memory or descriptors, which is waited out for a while before it ends a link. */
#ifndef WEFT_SHM_SHORTAGE_H
#define WEFT_SHM_SHORTAGE_H

#include "transport.h"

#include <errno.h>

/* Starts as zeroes. */
struct shm_shortage {
	uint64_t since;
	uint64_t last;
};

/* Whether what failed with this negative errno should be tried again. */
static inline bool shm_shortage_may_pass(struct shm_shortage *shortage, int error)
{
	uint64_t now;

	if (error != -ENOMEM && error != -ENOBUFS && error != -EMFILE && error != -ENFILE)
		return false;
	now = weft_now();
	if (now - shortage->last > WEFT_SHORTAGE_PATIENCE / 2)
		shortage->since = now;
	shortage->last = now;
	return now - shortage->since < WEFT_SHORTAGE_PATIENCE;
}

#endif
