/* Which processors the ranks of a host run on, as far as their links show. */
#ifndef WEFT_SHM_PROCESSOR_H
#define WEFT_SHM_PROCESSOR_H

#include "shm/shm.h"

bool shm_share_processor(struct weft_device *base, int processor);

#endif
