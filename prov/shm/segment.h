/* Nameless shared memory: memfds sealed against shrinking, so that no access can fault. */
#ifndef WEFT_SHM_SEGMENT_H
#define WEFT_SHM_SEGMENT_H

#include <stdbool.h>
#include <stddef.h>

/* Both return NULL with errno set. Forked children do not inherit the mapping. */
void *shm_segment_create(const char *label, size_t size, int *fd);
/* What follows the first `writable` bytes, a whole number of pages, is mapped read-only. */
void *shm_segment_attach(int fd, size_t size, size_t writable);

/* Backs the first `size` bytes with memory now, when the lack of it can still be reported. */
bool shm_segment_commit(void *segment, size_t size);

#endif
