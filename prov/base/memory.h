/* How much memory this process may have: the host's, or its control group's if that is less. */
#ifndef WEFT_BASE_MEMORY_H
#define WEFT_BASE_MEMORY_H

#include <stddef.h>

struct weft_memory {
	size_t total;
	size_t available; /* without swapping, and before the kernel kills anyone */
};

struct weft_memory weft_memory_measure(void);
/* The same from other roots than /proc and /sys/fs/cgroup. */
struct weft_memory weft_memory_measure_under(const char *proc, const char *groups);

#endif
