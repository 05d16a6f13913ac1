/* Joins the job that the environment describes. */
#ifndef SHIM_DETECT_H
#define SHIM_DETECT_H

#include "launch/launcher.h"

/* Returns NULL if there is none, or if the caller wants to fork and the launcher lets it. */
const struct gexi_launcher *gexi_join_launcher(bool wants_fork);

#endif
