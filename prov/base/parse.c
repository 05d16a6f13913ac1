/* Reads times, switches, ports and lists of names as people type them. */
#include "base/parse.h"

#include <stdlib.h>
#include <string.h>

bool weft_parse_names(const char *text, const char *const *names, size_t count, unsigned *chosen)
{
	static const char separators[] = ",; \t\r\n";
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

bool weft_parse_seconds(const char *text, size_t *seconds)
{
	static const char *const units[] = { "s", "sec", "second", "seconds",
					     "m", "min", "minute", "minutes" };
	unsigned chosen = 1;
	long double value;

	text = weft_read_number(text, &value);
	if (!text || (*text && !weft_parse_names(text, units, weft_array_size(units), &chosen)) ||
	    (chosen & (chosen - 1)) || !(value >= 0 && value < 0x1p32))
		return false;
	*seconds = (size_t)(chosen >= 1U << weft_array_size(units) / 2 ? 60 * value : value);
	return true;
}

/* Returns what follows the number and its spaces, or NULL. */
static const char *read_port(const char *text, uint16_t *port)
{
	unsigned long number;
	char *end;

	text += strspn(text, " \t");
	number = strtoul(text, &end, 10);
	*port = (uint16_t)number;
	return *text >= '0' && *text <= '9' && number && number <= UINT16_MAX
		       ? end + strspn(end, " \t\r\n")
		       : NULL;
}

bool weft_parse_ports(const char *text, struct weft_ports *ports)
{
	struct weft_ports read;

	text = read_port(text, &read.first);
	read.last = read.first;
	if (text && (*text == '-' || *text == ':'))
		text = read_port(text + 1, &read.last);
	else if (text && !strncmp(text, "..", 2))
		text = read_port(text + 2, &read.last);
	if (!text || *text || read.last < read.first)
		return false;
	*ports = read;
	return true;
}

bool weft_parse_bool(const char *text, bool *value)
{
	static const char *const words[] = { "0", "n", "no",  "off", "false",
					     "1", "y", "yes", "on",  "true" };
	unsigned chosen;

	if (!weft_parse_names(text, words, weft_array_size(words), &chosen) ||
	    (chosen & (chosen - 1)))
		return false;
	*value = chosen >= 1U << weft_array_size(words) / 2;
	return true;
}
