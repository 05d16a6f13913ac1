/* Threads and shared memory, made so that the application sees no signal of it. */
#ifndef WEFT_BASE_SYSTEM_H
#define WEFT_BASE_SYSTEM_H

#include <fcntl.h>
#include <pthread.h>

#define WEFT_MEMORY_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

/*
 * The thread takes only the signals that its own faults raise. Returns 0 or a negative errno, which
 * is -EAGAIN at a limit on threads.
 */
int weft_start_thread(pthread_t *thread, void *(*run)(void *argument), void *argument);

/* A memfd with WEFT_MEMORY_SEALS, or -1 with errno set. */
int weft_create_sealed_memory(const char *label, size_t size);

/* Make an eventfd readable, and unreadable. */
void weft_event_signal(int fd);
void weft_event_clear(int fd);

#endif
