/* The prov_errno of an error entry: a number that stands for the text of its cause. */
#ifndef WEFT_API_REASON_H
#define WEFT_API_REASON_H

#include <stddef.h>

/* `why` is static text, or NULL. Without a text of its own, the number is `error`. */
int weft_reason_number(const char *why, int error);
/* Copies the text to `buffer`, if there is one, as fi_cq_strerror does. */
const char *weft_reason_text(int number, char *buffer, size_t size);

#endif
