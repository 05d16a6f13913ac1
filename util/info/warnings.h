/* The provider's warnings, as text for the report. */
#ifndef INFO_WARNINGS_H
#define INFO_WARNINGS_H

/* Must come before any other use of libfabric. */
void warnings_catch(void);
/* All so far, or NULL. */
const char *warnings_caught(void);

#endif
