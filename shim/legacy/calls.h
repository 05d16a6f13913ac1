/* What start-up needs of GASNet-1. */
#ifndef SHIM_LEGACY_H
#define SHIM_LEGACY_H

void gexi_legacy_init(void);

#endif
