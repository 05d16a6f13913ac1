/* Tells the pin cache which ranges of the address space have lost their pages. */
#ifndef WEFT_VERBS_UNMAPS_H
#define WEFT_VERBS_UNMAPS_H

#include "weft/compiler.h"

/* Zero to begin with. */
struct verbs_unmaps {
	const struct watcher_log *log; /* NULL while unmaps are not reported */
	uint64_t position;
};

struct verbs_range {
	uintptr_t start;
	uintptr_t end;
};

/* Loads the watcher, and leaves `log` NULL if it is absent or cannot be trusted. */
void weft_verbs_watch_unmaps(struct verbs_unmaps *unmaps);

/* Returns false when nothing is new. If reports were lost, the range is the whole address space. */
bool weft_verbs_next_unmap(struct verbs_unmaps *unmaps, struct verbs_range *range);

#endif
