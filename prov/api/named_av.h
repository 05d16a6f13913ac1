/* The memory of an AV that one user's processes on a host share by name. */
#ifndef WEFT_API_NAMED_AV_H
#define WEFT_API_NAMED_AV_H

#include "core/connection/address_table.h"

struct weft_named_av;

/* Returns 0; -FI_ENOENT if there is no such AV and `may_create` is false; or another error. */
int weft_named_av_open(const char *name, bool may_create, struct weft_named_av **opened);
void weft_named_av_close(struct weft_named_av *av);
struct weft_shared_addresses *weft_named_av_addresses(const struct weft_named_av *av);

/* Ends the threads of the AVs that are still open. */
void weft_named_avs_stop(void);

#endif
