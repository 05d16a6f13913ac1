/* Starts threads and creates memfds. */
#include "base/system.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int weft_start_thread(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	sigset_t all;
	int error;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	error = pthread_create(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	/* To a caller, -FI_EAGAIN would mean that trying again helps. */
	return error == EAGAIN ? -ENOMEM : -error;
}

int weft_create_sealed_memory(const char *label, size_t size)
{
	struct rlimit limit;
	int error;
	int fd;

	/* ftruncate would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < size) {
		errno = EFBIG;
		return -1;
	}
	fd = memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || (!ftruncate(fd, (off_t)size) && !fcntl(fd, F_ADD_SEALS, WEFT_MEMORY_SEALS)))
		return fd;
	error = errno;
	close(fd);
	errno = error;
	return -1;
}
