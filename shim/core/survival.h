/* Survivor mode's search for dead ranks. */
#ifndef SHIM_SURVIVAL_H
#define SHIM_SURVIVAL_H

/* Marks every rank that can be known by now to have died. Takes the lock. */
void gexi_find_deaths(void);

#endif
