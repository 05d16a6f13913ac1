/* What start-up needs of atomics. */
#ifndef SHIM_ATOMIC_H
#define SHIM_ATOMIC_H

void gexi_atomics_init(void);

#endif
