/* Opens the provider, for jobs and segments that shared memory does not serve. */
#ifndef SHIM_CONNECT_H
#define SHIM_CONNECT_H

#include "fabric/fabric.h"

/* Opens it unless it is open, and gives its address. Takes the lock. */
void gexi_connect(char name[GEXI_NAME_LIMIT]);

#endif
