/* Finds the file behind a range of this process's memory, if other processes can map it. */
#ifndef WEFT_SHM_BACKING_H
#define WEFT_SHM_BACKING_H

#include "shm/area.h"

#define SHM_KNOWN_AREAS 4

struct shm_backing {
	int fd;
	bool opened; /* here, so the caller closes it; otherwise it is the application's */
	uint64_t offset;
	uint64_t inode;
};

/* What a device remembers from one search to the next. Starts as zeroes. */
struct shm_backings {
	uint64_t busy_until; /* the end of the rest that its searches have earned */
	int last_fd;
	unsigned next_known;
	struct shm_known_area {
		uint64_t lease; /* 0: unused */
		bool found;
		struct shm_area area;
	} known[SHM_KNOWN_AREAS];
};

/*
 * Returns 0 for a shared mapping of one memfd, tmpfs or hugetlbfs file, -EAGAIN if the search has
 * to wait, or else -ENOENT. Calls with the same `lease`, unless that is 0, name the same pages.
 */
int shm_backing_find(struct shm_backings *backings, uint64_t lease, const void *address,
		     size_t length, bool writable, struct shm_backing *backing);

#endif
