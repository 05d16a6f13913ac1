/* Runs the launcher with the settings, and finds out whether its ranks have used weft. */
#ifndef UTIL_RUN_LAUNCH_H
#define UTIL_RUN_LAUNCH_H

#include "settings.h"

/* Returns the job's status, or dies of the signal that it died of. */
int launch(struct settings *settings, const struct stack *stack, char **command);

#endif
