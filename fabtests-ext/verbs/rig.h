/* What the verbs tests need to know of the guest that they run in. */
#ifndef WEFT_TEST_RIG_H
#define WEFT_TEST_RIG_H

#include "../harness/harness.h"
#include "../harness/usage.h"

/* 1 or 2. Skips the test outside the rig, whose network the tests are free to break. */
int rig_guest(void);
/* A variable that the rig sets. */
const char *rig_setting(const char *name);

/* Opens the node in the rig, and joins it to the ranks of this guest. */
void rig_open(struct node *node);

/* Runs a program, whose arguments end with NULL, and fails unless it succeeds. */
void rig_run(const char *program, ...) __attribute__((sentinel));

/* A counter of the guest's device. */
long device_counter(const char *name);
/* Of this process. */
size_t pinned_bytes(void);

#endif
