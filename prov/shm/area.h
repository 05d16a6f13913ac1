/* Asks the kernel what is mapped at an address of this process. */
#ifndef WEFT_SHM_AREA_H
#define WEFT_SHM_AREA_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct shm_area {
	uintptr_t start;
	uintptr_t end;
	uint64_t offset;
	dev_t device;
	uint64_t inode;
	bool shared;
	bool writable;
	char path[PATH_MAX];
};

/* Finds the area in which the range starts, provided that the same file goes on to its end. */
bool shm_area_find(uintptr_t start, uintptr_t end, struct shm_area *first);

#endif
