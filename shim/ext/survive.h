/* What waits need to know of deaths. */
#ifndef SHIM_SURVIVE_H
#define SHIM_SURVIVE_H

#include <stdbool.h>

/* Whether a rank has died since the client last called gexw_QueryHealth. */
bool gexi_has_unreported_death(void);

#endif
