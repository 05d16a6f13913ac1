/* What polls look after now and then. Polling lies below it, and so reaches it by pointers. */
#ifndef SHIM_WATCH_H
#define SHIM_WATCH_H

#include <stdbool.h>

/* `watch` is called with the lock, and is told whether a handler could run there. */
void gexi_watch_add(void (*watch)(bool unrestricted));

#endif
