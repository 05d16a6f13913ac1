/* Takes a region back from the peers that have windows on it. */
#ifndef WEFT_CORE_RECALL_H
#define WEFT_CORE_RECALL_H

#include "core/region.h"

/* On return no peer touches the region by itself, until it is granted a new window. */
void weft_region_recall(struct weft_domain *domain, struct weft_region *region);

#endif
