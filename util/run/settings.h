/* Chooses the variables that put a stack on weft, where the user has not chosen otherwise. */
#ifndef UTIL_RUN_SETTINGS_H
#define UTIL_RUN_SETTINGS_H

#include "stack.h"

#include <stddef.h>

#define SETTINGS_LIMIT 32

struct settings {
	struct setting {
		const char *name;
		const char *value;
	} list[SETTINGS_LIMIT];
	size_t count;
	const char *obstacle; /* a known reason why the job may not use weft, or NULL */
};

void settings_add(struct settings *settings, const char *name, const char *value);
/* Exits if the provider cannot be found. */
void settings_choose(struct settings *settings, const struct stack *stack, char *const *command);

/* The place in `command` of the value that an option gives to one of Open MPI's parameters, or 0.
 */
size_t settings_find_parameter(char *const *command, const char *name);

#endif
