/* Notifications are the first words of each rank's auxiliary segment. */
#ifndef SHIM_NOTIFY_H
#define SHIM_NOTIFY_H

#include <gasnet_weft.h>

#define GEXI_NOTIFY_SPACE (GEXW_NOTIFICATIONS * sizeof(uint32_t))
#define GEXI_NOTIFY_HANDLERS 1

void gexi_notify_init(gex_AM_Index_t first_handler);

#endif
