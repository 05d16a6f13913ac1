/* Copies data into shared memory, for a neighbour to read. */
#ifndef SHIM_FILL_H
#define SHIM_FILL_H

#include "base/base.h"

/*
 * `to` is a multiple of 64. A `sample` takes plain stores, and their time decides how the next
 * copies are made. Needs the lock.
 */
void gexi_fill(char *to, const char *from, size_t size, bool sample);

#endif
