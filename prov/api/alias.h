/* Aliases: copies of a context that differ from it in their default flags. */
#ifndef WEFT_API_ALIAS_H
#define WEFT_API_ALIAS_H

#include "api/context.h"

/* FI_GETOPSFLAG, FI_SETOPSFLAG and FI_ALIAS. Takes the lock, which the rest need. */
int weft_context_control(struct weft_context *context, int command, void *argument);

/* Passes on to a context's aliases what has been bound to it. */
void weft_aliases_refresh(struct weft_context *origin);
/* Frees the aliases and the work on a list of copies, once no operation refers to them. */
void weft_copies_destroy(struct weft_list *copies);

#endif
