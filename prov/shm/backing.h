/* Finds the file behind a range of this process's memory, if other processes can map it. */
#ifndef WEFT_SHM_BACKING_H
#define WEFT_SHM_BACKING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct shm_backing {
	int fd;
	bool opened; /* here, so the caller closes it; otherwise it is the application's */
	uint64_t offset;
	uint64_t inode;
};

/* Succeeds for a shared mapping of one memfd, tmpfs or hugetlbfs file. */
bool shm_backing_find(const void *address, size_t length, bool writable,
		      struct shm_backing *backing);

#endif
