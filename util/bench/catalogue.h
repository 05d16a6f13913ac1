/* Every pattern, by name. */
#ifndef BENCH_CATALOGUE_H
#define BENCH_CATALOGUE_H

#include "pattern.h"

extern const struct pattern patterns[]; /* ended by a null name */
const struct pattern *pattern_find(const char *name);

#endif
