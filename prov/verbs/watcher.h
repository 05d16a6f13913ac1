/*
 * The log in which libweft-watcher.so records each range whose pages change. Any thread may add
 * to it from inside the allocator, so it has no lock. Each reader keeps its own position.
 */
#ifndef WEFT_VERBS_WATCHER_H
#define WEFT_VERBS_WATCHER_H

#include "weft/compiler.h"

#include <string.h>

#define WATCHER_LIBRARY "libweft-watcher.so"
#define WATCHER_ENTRIES 4096
#define WATCHER_HOOK_SIZE 16

struct watcher_entry {
	_Atomic uint64_t stamp; /* the entry's position plus one, or 0 while it is written */
	_Atomic uintptr_t start;
	_Atomic uintptr_t end;
};

struct watcher_log {
	_Atomic uint64_t count;
	/* The C library's munmap, and how its code starts while the log is fed. */
	const void *hooked;
	uint8_t hook[WATCHER_HOOK_SIZE];
	struct watcher_entry entries[WATCHER_ENTRIES];
};

/* Returns NULL unless every way to give up pages has been seen to reach the log. */
const struct watcher_log *weft_watcher_start(void);

/* False once another library has put its own hook in place of the one that feeds the log. */
static inline bool watcher_is_intact(const struct watcher_log *log)
{
	return !memcmp(log->hooked, log->hook, sizeof(log->hook));
}

#endif
