/* Declares the FI_WEFT_TCP_* settings. */
#include "tcp/settings.h"

#include "base/interface.h"
#include "base/settings.h"

struct tcp_settings tcp_settings = { .timeout = 10 };

static const struct weft_setting table[] = {
	{ "tcp_interface", WEFT_SETTING_TEXT, &weft_settings.interfaces,
	  "Network interfaces or subnets at which peers reach this process over TCP, best first, "
	  "such as eth0, ib* or 10.0.0.0/8 (default: all, the fastest first)",
	  0, 0 },
	{ "tcp_ports", WEFT_SETTING_PORTS, &tcp_settings.ports,
	  "Ports on which endpoints listen, one for each, such as 5000-5100 (default: any)", 0, 0 },
	{ "tcp_timeout", WEFT_SETTING_SECONDS, &tcp_settings.timeout,
	  "Seconds for which a peer's host may be silent before the peer counts as dead "
	  "(default: 10)",
	  2, 3600 },
};

bool tcp_load_settings(void)
{
	bool valid = weft_settings_load(table, weft_array_size(table));

	return weft_interfaces_check_setting() && valid;
}
