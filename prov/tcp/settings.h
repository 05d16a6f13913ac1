/* The values of the FI_WEFT_TCP_* settings. */
#ifndef WEFT_TCP_SETTINGS_H
#define WEFT_TCP_SETTINGS_H

#include "base/parse.h"

struct tcp_settings {
	struct weft_ports ports; /* both 0: the kernel chooses */
	size_t timeout;          /* seconds */
};

extern struct tcp_settings tcp_settings;

bool tcp_load_settings(void);

#endif
