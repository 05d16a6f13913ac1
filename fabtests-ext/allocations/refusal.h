/* Refuses chosen allocations of the provider: from the heap, and mappings. */
#ifndef WEFT_TEST_REFUSAL_H
#define WEFT_TEST_REFUSAL_H

#include <stdatomic.h>

/* Lets `granted` allocations of any thread succeed, then refuses `count`, adding each to `tally`.
 */
void refusal_plan(long granted, long count, atomic_long *tally);
void refusal_stop(void);

#endif
