/* Sizes as people type them, for the provider, the shim and the tools. Not installed. */
#ifndef WEFT_SIZE_H
#define WEFT_SIZE_H

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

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

#endif
