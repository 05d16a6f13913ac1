/* The descriptors that a forked child closes. */
#include "base/fork.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool *guarded; /* by descriptor */
static size_t capacity;
static unsigned generation;

static void lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

static void start_child(void)
{
	for (size_t fd = 0; fd < capacity; fd++) {
		if (guarded[fd])
			close((int)fd);
		guarded[fd] = false;
	}
	generation++;
	unlock();
}

static void install_handlers(void)
{
	pthread_atfork(lock, unlock, start_child);
}

unsigned weft_fork_generation(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install_handlers);
	return generation;
}

static bool make_room(size_t fd)
{
	size_t size = 2 * fd + 64;
	bool *grown;

	if (fd < capacity)
		return true;
	grown = realloc(guarded, size);
	if (!grown)
		return false;
	memset(grown + capacity, 0, size - capacity);
	guarded = grown;
	capacity = size;
	return true;
}

int weft_fork_guard(int fd)
{
	if (fd < 0)
		return -1;
	weft_fork_generation();
	lock();
	if (make_room(fd)) {
		guarded[fd] = true;
	} else {
		close(fd);
		fd = -1;
		errno = ENOMEM;
	}
	unlock();
	return fd;
}

void weft_fork_close(int fd)
{
	if (fd < 0)
		return;
	lock();
	guarded[fd] = false;
	close(fd);
	unlock();
}
