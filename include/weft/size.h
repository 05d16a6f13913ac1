/* Sizes as people type and read them, for the provider, the shim and the tools. Not installed. */
#ifndef WEFT_SIZE_H
#define WEFT_SIZE_H

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WEFT_SIZE_TEXT 32

static inline const char *weft_skip_spaces(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/* As strtold, whatever the application's locale. Returns what follows the number, or NULL. */
static inline const char *weft_read_number(const char *text, long double *number)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	char *end;

	if (!plain)
		return NULL;
	*number = strtold_l(text, &end, plain);
	freelocale(plain);
	return end == text ? NULL : weft_skip_spaces(end);
}

/*
 * Reads a number and its unit, such as "64M", " 1.5 GiB" or "3 b". Units are powers of 1024, and
 * `unit` is left alone if the text names none. Returns what follows, or NULL without a number.
 */
static inline const char *weft_read_size(const char *text, long double *number, uint64_t *unit)
{
	static const char letters[] = "bBkKmMgGtTpPeE";
	const char *letter;

	text = weft_read_number(text, number);
	if (!text || !*text || !(letter = strchr(letters, *text)))
		return text;
	*unit = UINT64_C(1) << (letter - letters) / 2 * 10;
	text++;
	if (*unit > 1) {
		text += *text == 'i' || *text == 'I';
		text += *text == 'b' || *text == 'B';
	}
	return weft_skip_spaces(text);
}

/* Takes a whole text, in which a bare number counts bytes. Sets `size` only on success. */
static inline bool weft_parse_size(const char *text, size_t *size)
{
	uint64_t unit = 1;
	long double number;

	text = weft_read_size(text, &number, &unit);
	if (!text || *text || !(number >= 0 && number * unit < 0x1p63L))
		return false;
	*size = (size_t)(number * unit);
	return true;
}

/* Exact: "200 B", "1.5 KiB", "4097 B". Returns `text`. */
static inline const char *weft_format_size(size_t size, char text[WEFT_SIZE_TEXT])
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB" };
	int unit = 3;

	while (unit && (size < (size_t)1 << 10 * unit || size % ((size_t)1 << (10 * unit - 1))))
		unit--;
	snprintf(text, WEFT_SIZE_TEXT, "%.12g %s", (double)size / (1 << 10 * unit), units[unit]);
	return text;
}

#endif
