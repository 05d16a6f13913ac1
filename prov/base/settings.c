/* Reads settings as people type them. */
#include "base/settings.h"

#include "base/log.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

struct weft_settings weft_settings = {
	.transports = "shm,verbs",
	.eager_limit = 16 * KIB,
	.unexpected_limit = 64 * MIB,
	.ring_memory = 2 * MIB,
	.cma = true,
};

static const struct weft_setting common[] = {
	{ "transports", WEFT_SETTING_TEXT, &weft_settings.transports,
	  "Transports to use: shm, verbs or both. With verbs alone, traffic within a host crosses "
	  "the device too (default: shm,verbs)",
	  0, 0 },
	{ "eager_limit", WEFT_SETTING_SIZE, &weft_settings.eager_limit,
	  "Largest message whose send completes before a receive is posted (default: 16K)", 256,
	  WEFT_EAGER_LIMIT },
	{ "unexpected_limit", WEFT_SETTING_SIZE, &weft_settings.unexpected_limit,
	  "Memory that an endpoint gives to unmatched messages before it slows their senders "
	  "(default: 64M)",
	  64 * KIB, 0 },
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
};

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

/* Digits are read by hand because strtod follows the application's locale. */
bool weft_parse_size(const char *text, size_t *size)
{
	static const char units[] = "kmgt";
	const char *unit;
	double value = 0;
	double place = 1;

	text = skip_spaces(text);
	if (!isdigit((unsigned char)*text))
		return false;
	for (; isdigit((unsigned char)*text); text++)
		value = value * 10 + (*text - '0');
	if (*text == '.')
		for (text++; isdigit((unsigned char)*text); text++)
			value += (*text - '0') * (place /= 10);
	text = skip_spaces(text);
	unit = *text ? strchr(units, tolower((unsigned char)*text)) : NULL;
	if (unit) {
		value *= (double)(1ULL << (10 * (unit - units + 1)));
		text += tolower((unsigned char)text[1]) == 'i' ? 2 : 1;
	}
	if (tolower((unsigned char)*text) == 'b')
		text++;
	if (*skip_spaces(text) || value >= 0x1p63)
		return false;
	*size = (size_t)value;
	return true;
}

bool weft_parse_names(const char *text, const char *const *names, size_t count, unsigned *chosen)
{
	static const char separators[] = ", \t";
	unsigned found = 0;

	while (*(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);
		size_t i = 0;

		while (i < count &&
		       (strlen(names[i]) != length || strncasecmp(names[i], text, length) != 0))
			i++;
		if (i == count)
			return false;
		found |= 1U << i;
		text += length;
	}
	if (found)
		*chosen = found;
	return found;
}

bool weft_parse_bool(const char *text, bool *value)
{
	static const char *const words[] = { "0", "no", "off", "false", "1", "yes", "on", "true" };
	unsigned chosen;

	if (!weft_parse_names(text, words, weft_array_size(words), &chosen) ||
	    (chosen & (chosen - 1)))
		return false;
	*value = chosen >= 1U << 4;
	return true;
}

static bool load_size(const struct weft_setting *setting, const char *name, const char *text)
{
	size_t size;

	if (!weft_parse_size(text, &size)) {
		weft_warn("FI_WEFT_%s=%s is not a size such as 4096 or 64M", name, text);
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

	fi_param_define(&weft_provider, setting->name, FI_PARAM_STRING, "%s", setting->help);
	if (fi_param_get_str(&weft_provider, setting->name, &text) || !*skip_spaces(text))
		return true;
	for (size_t i = 0; setting->name[i] && i < sizeof(name) - 1; i++)
		name[i] = (char)toupper((unsigned char)setting->name[i]);

	switch (setting->type) {
	case WEFT_SETTING_SIZE:
		return load_size(setting, name, text);
	case WEFT_SETTING_BOOL:
		if (weft_parse_bool(text, setting->value))
			return true;
		weft_warn("FI_WEFT_%s=%s is neither yes nor no", name, text);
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

bool weft_settings_load_common(void)
{
	return weft_settings_load(common, weft_array_size(common));
}
