/* Loads the watcher from the provider's folder, and reads its log. */
#include "verbs/unmaps.h"

#include "base/log.h"
#include "verbs/watcher.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

static void *open_watcher(void)
{
	char path[PATH_MAX];
	const char *slash;
	Dl_info provider;

	if (!dladdr(&weft_provider, &provider))
		return NULL;
	slash = strrchr(provider.dli_fname, '/');
	if (!slash)
		return NULL;
	snprintf(path, sizeof(path), "%.*s/" WATCHER_LIBRARY, (int)(slash - provider.dli_fname),
		 provider.dli_fname);
	return dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

void weft_verbs_watch_unmaps(struct verbs_unmaps *unmaps)
{
	WEFT_NO_CANCELLATION;
	void *watcher = open_watcher();
	__typeof__(weft_watcher_start) *start;

	if (!watcher) {
		weft_info("buffers are pinned anew for each transfer: %s", dlerror());
		return;
	}
	start = dlsym(watcher, "weft_watcher_start");
	unmaps->log = start ? start() : NULL;
	if (unmaps->log)
		unmaps->position = unmaps->log->count;
	else
		weft_info("buffers are pinned anew for each transfer: unmaps go unreported");
	dlclose(watcher);
}

bool weft_verbs_next_unmap(struct verbs_unmaps *unmaps, struct verbs_range *range)
{
	const struct watcher_log *log = unmaps->log;
	const struct watcher_entry *entry;

	if (!log)
		return false;
	if (watcher_is_intact(log)) {
		if (log->count == unmaps->position)
			return false;
		entry = &log->entries[unmaps->position++ % WATCHER_ENTRIES];
		/* Partner: the watcher's `record`, which clears the stamp while it writes. */
		if (entry->stamp == unmaps->position) {
			range->start = entry->start;
			range->end = entry->end;
			if (entry->stamp == unmaps->position)
				return true;
		}
		unmaps->position = log->count;
	} else {
		weft_info("buffers are pinned anew for each transfer: the hooks were replaced");
		unmaps->log = NULL;
	}
	*range = (struct verbs_range){ 0, UINTPTR_MAX };
	return true;
}
