/* How ranks part under a launcher that can only wait for them all, or kill them all. */
#ifndef SHIM_NOTICES_H
#define SHIM_NOTICES_H

#include "launch/launcher.h"

size_t gexi_notices_space(void);

/* Needs the auxiliary segments, and a barrier afterwards. */
const struct gexi_parting *gexi_notices_open(void);

#endif
