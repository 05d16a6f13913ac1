/* What start-up, polls and signal handlers need of a rank's exit. */
#ifndef SHIM_EXIT_H
#define SHIM_EXIT_H

#include "launch/launcher.h"

/* signals.c */
void gexi_catch_signals(void);

void gexi_catch_exit(const struct gexi_parting *steps);

/* Whether this thread is in the handler of a SIGQUIT that ends the job. */
bool gexi_is_quitting(void);

/* For the handler of a signal such as SIGTERM, before and after the client's SIGQUIT handler. */
void gexi_note_termination(void);
void gexi_leave_terminated(int status);

#endif
