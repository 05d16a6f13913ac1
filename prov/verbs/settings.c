/* Declares the FI_WEFT_VERBS_* settings. */
#include "verbs/settings.h"

#include "base/settings.h"

struct verbs_settings weft_verbs_settings = { .receives = 512, .timeout = 10 };

static const struct weft_setting table[] = {
	{ "verbs_device", WEFT_SETTING_TEXT, &weft_verbs_settings.device,
	  "RDMA devices, ports or network interfaces to choose among, such as mlx5_0, mlx5_0:1 or "
	  "ib0,ib1 (default: the nearest device on the fastest network)",
	  0, 0 },
	{ "verbs_pin_limit", WEFT_SETTING_SIZE, &weft_verbs_settings.pin_limit,
	  "Memory that a process may pin, never more than 3/4 of ulimit -l (default: 1/4 of the "
	  "host's memory)",
	  1 << 20, 0 },
	{ "verbs_cache", WEFT_SETTING_BOOL, &weft_verbs_settings.cache,
	  "Keep buffers pinned between transfers. Only for programs that replace a buffer's pages "
	  "through the C library alone (default: no)",
	  0, 0 },
	{ "verbs_receives", WEFT_SETTING_SIZE, &weft_verbs_settings.receives,
	  "Receive buffers of 16K that a domain's peers share, as far as a quarter of the pin "
	  "limit allows (default: 512)",
	  VERBS_FEWEST_RECEIVES, 1 << 20 },
	{ "verbs_timeout", WEFT_SETTING_SECONDS, &weft_verbs_settings.timeout,
	  "Seconds for which a peer's device may be silent before the peer counts as dead "
	  "(default: 10)",
	  1, 3600 },
};

bool weft_verbs_load_settings(void)
{
	return weft_settings_load(table, weft_array_size(table));
}
