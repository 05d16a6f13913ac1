/* What a chaos worker does beside its steady traffic: floods, remaps, and closes of regions in use.
 */
#ifndef WEFT_TEST_UPHEAVAL_H
#define WEFT_TEST_UPHEAVAL_H

#include "world.h"

void upheaval_open(struct world *shared, struct node *own, uint64_t *random);
void upheaval_close(void);
/* One step at home. */
void upheaval_stir(void);
/* For a new life in the seat of `rank`. */
void upheaval_meet(int rank);
/* Starts or goes on with something against that life. */
void upheaval_strike(int rank, fi_addr_t address);
/* Returns whether an operation against it is still under way. */
bool upheaval_collect(int rank);

#endif
