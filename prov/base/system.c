/* Starts threads, creates memfds, and signals through eventfds. */
#include "base/system.h"

#include "weft/cancel.h"
#include "weft/compiler.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* pthread_create gives the same error for a limit on threads and for a stack that it cannot map. */
static bool has_room_for_stack(const pthread_attr_t *attributes)
{
	size_t size, guard;
	void *stack;

	pthread_attr_getstacksize(attributes, &size);
	pthread_attr_getguardsize(attributes, &guard);
	stack = mmap(NULL, size + guard, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	return stack != MAP_FAILED && !munmap(stack, size + guard);
}

int weft_start_thread(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	/* Blocked, these would kill the process instead of reaching its handler. */
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS };
	pthread_attr_t attributes;
	sigset_t blocked;
	int error;

	sigfillset(&blocked);
	for (size_t i = 0; i < weft_array_size(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_attr_init(&attributes);
	error = pthread_attr_setsigmask_np(&attributes, &blocked);
	if (!error)
		error = pthread_create(thread, &attributes, run, argument);
	if (error == EAGAIN && !has_room_for_stack(&attributes))
		error = ENOMEM;
	pthread_attr_destroy(&attributes);
	return -error;
}

void weft_event_signal(int fd)
{
	WEFT_NO_CANCELLATION;

	eventfd_write(fd, 1);
}

void weft_event_clear(int fd)
{
	WEFT_NO_CANCELLATION;
	eventfd_t count;

	eventfd_read(fd, &count);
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
