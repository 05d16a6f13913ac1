/* Parses lists and ranges of message sizes. */
#include "sizes.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_STEPS 64

static bool take(const char **text, char separator)
{
	bool found = **text == separator;

	*text += found;
	return found;
}

static const char *parse_size(const char **text, size_t *size)
{
	size_t length = strcspn(*text, ",:");
	char word[64];

	snprintf(word, sizeof(word), "%.*s", (int)length, *text);
	*text += length;
	if (length >= sizeof(word) || !weft_parse_size(word, size))
		return "expected sizes such as 200, 6K or 1M, with commas between them";
	if (word[0] == '0' && isdigit((unsigned char)word[1]))
		return "a comma separates sizes, not thousands";
	return *size > SIZES_LARGEST ? "sizes end at 16G" : NULL;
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
	return problem || !*text ? problem : "a range is FROM:TO or FROM:TO:STEPS";
}
