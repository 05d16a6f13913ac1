/* FI_WEFT_* settings: tables that declare them, and the values that are not one transport's. */
#ifndef WEFT_BASE_SETTINGS_H
#define WEFT_BASE_SETTINGS_H

#include "weft/compiler.h"

enum weft_setting_type {
	WEFT_SETTING_SIZE,    /* size_t: 4096, 64M, "64 mb", 1.5GiB */
	WEFT_SETTING_SECONDS, /* size_t: 10, 10s, "2 min" */
	WEFT_SETTING_BOOL,    /* bool: 1, 0, yes, no, on, off, true, false */
	WEFT_SETTING_PORTS,   /* struct weft_ports: 5000, 5000-5100 */
	WEFT_SETTING_TEXT,    /* const char * */
};

struct weft_setting {
	const char *name; /* lower case, without the prefix */
	enum weft_setting_type type;
	void *value; /* holds the default beforehand */
	const char *help;
	size_t least; /* bounds of a size_t; `most` 0 means none */
	size_t most;
};

/* The most that `eager_limit` can be. */
#define WEFT_EAGER_LIMIT ((size_t)1 << 20)

struct weft_settings {
	const char *transports;
	const char *name;       /* under which the provider is known */
	const char *interfaces; /* for TCP; NULL: all */
	const char *witness;    /* or NULL */
	size_t eager_limit;     /* 0: each link's own */
	size_t unexpected_limit;
	size_t memory_ceiling; /* 0: a part of the memory that there is */
	size_t ring_memory;
	bool cma;
	bool stats;
	/* From the sizes of the caches; see tuning.h. */
	size_t piece_size;
	size_t cma_batch;
};

extern struct weft_settings weft_settings;

/* Declares a table to libfabric and reads it. Returns false, having logged why, on a bad value. */
bool weft_settings_load(const struct weft_setting *table, size_t count);
bool weft_settings_load_common(void);

#endif
