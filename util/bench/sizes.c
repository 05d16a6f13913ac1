/* Parses and prints message sizes. K, M and G are powers of 1024, however they are spelt. */
#include "sizes.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_STEPS 64

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

static bool take(const char **text, char letter)
{
	bool found = tolower((unsigned char)**text) == letter;

	*text += found;
	return found;
}

static const char *parse_size(const char **text, size_t *size)
{
	static const char prefixes[] = "kmg";
	double value;
	char *end;

	*text = skip_spaces(*text);
	if (!isdigit((unsigned char)**text))
		return "expected a size such as 200, 6K or 1M";
	value = strtod(*text, &end);
	*text = skip_spaces(end);
	for (int i = 0; prefixes[i]; i++) {
		if (!take(text, prefixes[i]))
			continue;
		value = ldexp(value, 10 * (i + 1));
		take(text, 'i');
		break;
	}
	take(text, 'b');
	*text = skip_spaces(*text);
	if (value > (double)SIZES_LARGEST)
		return "sizes end at 16G";
	*size = (size_t)llround(value);
	return NULL;
}

static const char *append(struct sizes *sizes, size_t size)
{
	if (sizes->count && sizes->values[sizes->count - 1] == size)
		return NULL;
	if (sizes->count == SIZES_MAX_COUNT)
		return "more than 512 sizes";
	sizes->values[sizes->count++] = size;
	return NULL;
}

static const char *parse_range(const char **text, struct sizes *sizes)
{
	size_t from = 0, to, steps = 1;
	const char *problem = parse_size(text, &from);

	to = from;
	if (!problem && take(text, ':')) {
		problem = parse_size(text, &to);
		if (!problem && take(text, ':'))
			problem = parse_size(text, &steps);
	}
	if (problem)
		return problem;
	if (from > to)
		return "a range must rise";
	if (steps < 1 || steps > MAX_STEPS)
		return "a range takes 1 to 64 steps to double";

	problem = append(sizes, from);
	for (unsigned step = 0; !problem; step++) {
		double size = round((double)(from ? from : 1) * exp2((double)step / (double)steps));

		if (size >= (double)to)
			return append(sizes, to);
		problem = append(sizes, (size_t)size);
	}
	return problem;
}

const char *sizes_parse(const char *text, struct sizes *sizes)
{
	const char *problem;

	sizes->count = 0;
	do
		problem = parse_range(&text, sizes);
	while (!problem && take(&text, ','));
	return problem || !*text ? problem : "expected a comma between sizes";
}

const char *sizes_format(size_t size, char text[SIZES_TEXT_SIZE])
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB" };
	int unit = 3;

	while (unit && (size < (size_t)1 << 10 * unit || size % ((size_t)1 << (10 * unit - 1))))
		unit--;
	snprintf(text, SIZES_TEXT_SIZE, "%.12g %s", ldexp((double)size, -10 * unit), units[unit]);
	return text;
}
