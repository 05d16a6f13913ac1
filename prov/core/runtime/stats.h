/* An endpoint's statistics, and the line that FI_WEFT_STATS asks for. */
#ifndef WEFT_RUNTIME_STATS_H
#define WEFT_RUNTIME_STATS_H

#include "core/connection/connection.h"

/*
 * Adds the packets that the link has sent since the last call, which comes before its count can
 * wrap. Counting each packet as it goes would cost the inline paths a store.
 */
void weft_stats_collect(struct weft_connection *connection);
const struct weft_stats *weft_stats_read(struct weft_endpoint *endpoint);
void weft_stats_print(struct weft_endpoint *endpoint);

#endif
