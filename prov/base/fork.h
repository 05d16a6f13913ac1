/* Keeps a forked child from standing in for its parent. */
#ifndef WEFT_BASE_FORK_H
#define WEFT_BASE_FORK_H

/*
 * A child that held its parent's sockets would hide the parent's death, so a descriptor passed
 * here is closed in every child. Returns `fd`; on a negative one or without memory, -1 with errno.
 */
int weft_fork_guard(int fd);
void weft_fork_close(int fd);

/* Differs between a parent and its child, which must leave inherited objects alone. */
unsigned weft_fork_generation(void);

#endif
