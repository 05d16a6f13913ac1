/* A worker of the chaos test. */
#ifndef WEFT_TEST_WORKER_H
#define WEFT_TEST_WORKER_H

#include "world.h"

/* Lives one life in the seat of this rank. Returns only if asked to leave. */
void chaos_work(struct world *shared);

#endif
