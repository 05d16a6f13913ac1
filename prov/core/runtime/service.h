/* A domain's service thread, which makes progress when the application does not. */
#ifndef WEFT_RUNTIME_SERVICE_H
#define WEFT_RUNTIME_SERVICE_H

#include "core/domain.h"

/* Neither takes nor needs the domain's lock. */
int weft_service_start(struct weft_domain *domain);
/* May be called twice. */
void weft_service_stop(struct weft_domain *domain);

#endif
