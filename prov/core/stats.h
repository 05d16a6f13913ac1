/* The line that FI_WEFT_STATS asks for. */
#ifndef WEFT_CORE_STATS_H
#define WEFT_CORE_STATS_H

#include "core/endpoint.h"

void weft_stats_print(struct weft_endpoint *endpoint);

#endif
