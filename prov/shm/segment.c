/* Makes and maps segments. */
#include "shm/segment.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void *map(int fd, size_t size)
{
	void *segment = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (segment == MAP_FAILED)
		return NULL;
	madvise(segment, size, MADV_DONTFORK);
	return segment;
}

void *shm_segment_create(const char *label, size_t size, int *fd)
{
	void *segment;
	int error;

	*fd = weft_create_sealed_memory(label, size);
	if (*fd < 0)
		return NULL;
	segment = map(*fd, size);
	if (segment && shm_segment_commit(segment, 1))
		return segment;
	error = segment ? ENOMEM : errno;
	if (segment)
		munmap(segment, size);
	close(*fd);
	*fd = -1;
	errno = error;
	return NULL;
}

void *shm_segment_attach(int fd, size_t size, size_t writable)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;
	char *segment;

	if (seals < 0 || (seals & WEFT_MEMORY_SEALS) != WEFT_MEMORY_SEALS || fstat(fd, &status) ||
	    (size_t)status.st_size != size) {
		errno = EPROTO;
		return NULL;
	}
	segment = map(fd, size);
	if (!segment || writable == size ||
	    !mprotect(segment + writable, size - writable, PROT_READ))
		return segment;
	munmap(segment, size);
	errno = ENOMEM;
	return NULL;
}

/* Kernels before 5.14 do not know the advice, and fault the pages in as they are used. */
bool shm_segment_commit(void *segment, size_t size)
{
	return !madvise(segment, size, MADV_POPULATE_WRITE) || (errno != ENOMEM && errno != EFAULT);
}
