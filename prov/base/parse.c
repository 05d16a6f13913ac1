/* Reads sizes, switches and lists of names as people type them. */
#include "base/parse.h"

#include <ctype.h>
#include <string.h>

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/* Returns what follows, or NULL. strtod would follow the application's locale. */
static const char *read_number(const char *text, double *value)
{
	double place = 1;

	text = skip_spaces(text);
	if (!isdigit((unsigned char)*text))
		return NULL;
	for (*value = 0; isdigit((unsigned char)*text); text++)
		*value = *value * 10 + (*text - '0');
	if (*text == '.')
		for (text++; isdigit((unsigned char)*text); text++)
			*value += (*text - '0') * (place /= 10);
	return skip_spaces(text);
}

bool weft_parse_size(const char *text, size_t *size)
{
	static const char units[] = "kmgt";
	const char *unit;
	double value;

	text = read_number(text, &value);
	if (!text)
		return false;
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
	double value;

	text = read_number(text, &value);
	if (!text || (*text && !weft_parse_names(text, units, weft_array_size(units), &chosen)) ||
	    (chosen & (chosen - 1)) || value >= 0x1p32)
		return false;
	*seconds = (size_t)(chosen >= 1U << weft_array_size(units) / 2 ? 60 * value : value);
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
