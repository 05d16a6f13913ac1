/* Declares settings to libfabric, and reads and checks their values. */
#include "base/settings.h"

#include "base/log.h"
#include "base/parse.h"
#include "weft/tuning.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Stands for the provider, so that the settings keep their names when that takes another. */
static struct fi_provider owner = { .name = "weft" };

struct weft_settings weft_settings = {
	.name = "weft",
	.transports = "shm,verbs,tcp",
	.unexpected_limit = 64 * WEFT_MIB,
	.ring_memory = 2 * WEFT_MIB,
	.cma = true,
};

static const struct weft_setting common[] = {
	{ "transports", WEFT_SETTING_TEXT, &weft_settings.transports,
	  "Transports to use, of shm, verbs and tcp. Each peer gets the first of these three that "
	  "connects (default: shm,verbs,tcp)",
	  0, 0 },
	{ "provider_name", WEFT_SETTING_TEXT, &weft_settings.name,
	  "weft, or tcp to take the place of libfabric's provider of that name, for programs that "
	  "accept only names that they know (default: weft)",
	  0, 0 },
	{ "eager_limit", WEFT_SETTING_SIZE, &weft_settings.eager_limit,
	  "Largest message whose send completes before a receive is posted (default: 16K to 128K "
	  "within a host, as ring memory allows; 32K over verbs; 64K over TCP)",
	  256, WEFT_EAGER_LIMIT },
	{ "unexpected_limit", WEFT_SETTING_SIZE, &weft_settings.unexpected_limit,
	  "Memory that an endpoint gives to unmatched messages before it slows their senders "
	  "(default: 64M)",
	  64 * WEFT_KIB, 0 },
	{ "memory_ceiling", WEFT_SETTING_SIZE, &weft_settings.memory_ceiling,
	  "Memory that an endpoint may come to hold of unmatched messages, of unread "
	  "completions or of waiting sends before operations fail (default: 1/4 of the host's or "
	  "the job's memory)",
	  64 * WEFT_KIB, 0 },
	{ "ring_memory", WEFT_SETTING_SIZE, &weft_settings.ring_memory,
	  "Memory that a domain shares out to grow the rings to its busy peers on this host "
	  "(default: 2M)",
	  0, 0 },
	{ "cma", WEFT_SETTING_BOOL, &weft_settings.cma,
	  "Copy large transfers by cross-memory attach where the kernel allows it (default: yes)",
	  0, 0 },
	{ "stats", WEFT_SETTING_BOOL, &weft_settings.stats,
	  "Print the transports and paths that an endpoint used when it closes (default: no)", 0,
	  0 },
	{ "witness", WEFT_SETTING_TEXT, &weft_settings.witness,
	  "An empty folder, which is removed when a first link opens. weft-run learns from that "
	  "whether a job used weft (default: none)",
	  0, 0 },
};

static bool load_size(const struct weft_setting *setting, const char *name, const char *text)
{
	bool is_time = setting->type == WEFT_SETTING_SECONDS;
	size_t size;

	if (!(is_time ? weft_parse_seconds : weft_parse_size)(text, &size)) {
		weft_warn("FI_WEFT_%s=%s is not %s", name, text,
			  is_time ? "a time such as 10, 10s or 2 min"
				  : "a size such as 4096 or 64M");
		return false;
	}
	if (size < setting->least || (setting->most && size > setting->most)) {
		bool low = size < setting->least;

		weft_warn("FI_WEFT_%s=%s must be at %s %zu", name, text, low ? "least" : "most",
			  low ? setting->least : setting->most);
		return false;
	}
	*(size_t *)setting->value = size;
	return true;
}

static bool load(const struct weft_setting *setting)
{
	char name[64] = "";
	char *text = NULL;

	fi_param_define(&owner, setting->name, FI_PARAM_STRING, "%s", setting->help);
	if (fi_param_get_str(&owner, setting->name, &text) || !text[strspn(text, " \t")])
		return true;
	for (size_t i = 0; setting->name[i] && i < sizeof(name) - 1; i++)
		name[i] = (char)toupper((unsigned char)setting->name[i]);

	switch (setting->type) {
	case WEFT_SETTING_SIZE:
	case WEFT_SETTING_SECONDS:
		return load_size(setting, name, text);
	case WEFT_SETTING_BOOL:
		if (weft_parse_bool(text, setting->value))
			return true;
		weft_warn("FI_WEFT_%s=%s is neither yes nor no", name, text);
		return false;
	case WEFT_SETTING_PORTS:
		if (weft_parse_ports(text, setting->value))
			return true;
		weft_warn("FI_WEFT_%s=%s is not a range of ports such as 5000-5100", name, text);
		return false;
	default:
		*(const char **)setting->value = text;
		return true;
	}
}

bool weft_settings_load(const struct weft_setting *table, size_t count)
{
	bool valid = true;

	for (size_t i = 0; i < count; i++)
		valid &= load(&table[i]);
	return valid;
}

/* hwloc has the same sizes, but loading its topology would cost each rank 5 ms and more. */
static size_t part_of_cache(int level, long parts, size_t least)
{
	long size = sysconf(level);

	return weft_max(least, size > 0 ? (size_t)(size / parts) & -(size_t)WEFT_KIB : 0);
}

bool weft_settings_load_common(void)
{
	bool valid = weft_settings_load(common, weft_array_size(common));

	weft_settings.piece_size =
		part_of_cache(_SC_LEVEL1_DCACHE_SIZE, WEFT_PIECE_L1_PARTS, WEFT_LEAST_PIECE_SIZE);
	weft_settings.cma_batch =
		part_of_cache(_SC_LEVEL2_CACHE_SIZE, WEFT_CMA_BATCH_L2_PARTS, WEFT_LEAST_CMA_BATCH);
	if (weft_settings.memory_ceiling)
		weft_settings.unexpected_limit =
			weft_min(weft_settings.unexpected_limit, weft_settings.memory_ceiling);
	return valid;
}
