/* Notifications are the first words of each rank's auxiliary segment. */
#ifndef SHIM_NOTIFY_H
#define SHIM_NOTIFY_H

#include <gasnet_weft.h>

#define GEXI_NOTIFY_SPACE (GEXW_NOTIFICATIONS * sizeof(uint32_t))

void gexi_notify_init(void);

#endif
