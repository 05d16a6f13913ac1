/* Texts get their numbers as they are first reported. */
#include "api/reason.h"

#include "weft/compiler.h"

#include <rdma/fi_errno.h>
#include <stdio.h>

/* Above every errno and FI_E* value. */
#define FIRST_NUMBER 1000

static _Atomic(const char *) texts[128];

int weft_reason_number(const char *why, int error)
{
	for (size_t i = 0; why && i < weft_array_size(texts); i++) {
		const char *found = atomic_load(&texts[i]);

		if ((!found && atomic_compare_exchange_strong(&texts[i], &found, why)) ||
		    found == why)
			return FIRST_NUMBER + (int)i;
	}
	return error;
}

const char *weft_reason_text(int number, char *buffer, size_t size)
{
	size_t index = (size_t)number - FIRST_NUMBER;
	const char *text = index < weft_array_size(texts) ? atomic_load(&texts[index]) : NULL;

	if (!text)
		text = fi_strerror(number);
	if (!buffer || !size)
		return text;
	snprintf(buffer, size, "%s", text);
	return buffer;
}
