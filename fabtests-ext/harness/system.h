/* What a test does to its processes: stopping, limiting and pinning them, and reading their logs.
 */
#ifndef WEFT_TEST_SYSTEM_H
#define WEFT_TEST_SYSTEM_H

#include "job.h"

#include <sys/resource.h>

#define NOBODY 65534

/* Returns once the rank has stopped. */
void system_stop(int rank);
void system_resume(int rank);
/* Returns the old soft limit. */
rlim_t system_limit(int resource, rlim_t soft);
/* Skips the test unless the process is root's. */
void system_become(uid_t user);
/* Binds the calling thread to the `index`th processor that the job may use, or skips the test. */
void system_pin(int index);

/* Has libfabric's warnings go to a file. Comes before libfabric's first use. */
void system_capture_warnings(void);
bool system_has_warned(const char *text);

#endif
