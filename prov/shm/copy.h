/* One-sided copies by cross-memory attach, with the peer's core helping when it is polling. */
#ifndef WEFT_SHM_COPY_H
#define WEFT_SHM_COPY_H

#include "shm/shm.h"

/* `pid` 0 rules cross-memory attach out. */
void shm_copy_set_peer(struct shm_link *link, pid_t pid);
int shm_copy(struct weft_link *base, struct weft_copy *copy);
int shm_copy_on_help(struct shm_link *link, const void *record, size_t length);
/* Makes at most one system call as an owner and one as a helper. */
unsigned shm_copy_progress(struct shm_link *link);
/* Forgets the link's copies. The peer may go on with what it has claimed of `jobs_in_use`. */
void shm_copy_abandon(struct shm_link *link);

#endif
