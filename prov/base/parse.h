/* Text as people type it. */
#ifndef WEFT_BASE_PARSE_H
#define WEFT_BASE_PARSE_H

#include "weft/compiler.h"

#include <weft/size.h>

struct weft_ports {
	uint16_t first;
	uint16_t last;
};

/* One port, or two with a dash, a colon or dots between them. */
bool weft_parse_ports(const char *text, struct weft_ports *ports);
bool weft_parse_seconds(const char *text, size_t *seconds);
bool weft_parse_bool(const char *text, bool *value);

/*
 * Sets bit i of `chosen` for each names[i] in a list separated by commas or spaces, in any case.
 * Returns false if the list is empty or holds another word.
 */
bool weft_parse_names(const char *text, const char *const *names, size_t count, unsigned *chosen);

#endif
