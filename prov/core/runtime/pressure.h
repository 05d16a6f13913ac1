/* Raises the allowances of an application that polls and gets nowhere, up to the ceiling. */
#ifndef WEFT_RUNTIME_PRESSURE_H
#define WEFT_RUNTIME_PRESSURE_H

#include "core/domain.h"

/* Called every WEFT_TICK. */
void weft_pressure_tick(struct weft_domain *domain);

#endif
