/* Whether a signal or a debugger has stopped another process. */
#ifndef WEFT_SHM_STOPPED_H
#define WEFT_SHM_STOPPED_H

#include <stdbool.h>
#include <sys/types.h>

/* True only if that is certain of every thread, so that none is inside a system call. */
bool shm_process_is_stopped(pid_t pid);

#endif
