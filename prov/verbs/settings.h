/* The FI_WEFT_VERBS_* settings. */
#ifndef WEFT_VERBS_SETTINGS_H
#define WEFT_VERBS_SETTINGS_H

#include "weft/clock.h"
#include "weft/compiler.h"

#define VERBS_FEWEST_RECEIVES 8

struct verbs_settings {
	const char *device; /* NULL: any */
	size_t pin_limit;   /* 0: derived from the process's limits */
	size_t receives;
	size_t timeout; /* seconds */
	bool cache;
};

extern struct verbs_settings weft_verbs_settings;

bool weft_verbs_load_settings(void);

static inline uint64_t weft_verbs_timeout(void)
{
	return weft_verbs_settings.timeout * WEFT_SECOND;
}

static inline int weft_verbs_timeout_in_milliseconds(void)
{
	return (int)(weft_verbs_timeout() / WEFT_MILLISECOND);
}

#endif
