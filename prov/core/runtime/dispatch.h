/* Core's upcalls, through which a transport tells it what has happened. */
#ifndef WEFT_RUNTIME_DISPATCH_H
#define WEFT_RUNTIME_DISPATCH_H

#include "transport.h"

/* Without `take`. */
extern const struct weft_upcalls weft_core_upcalls;

#endif
