/* Maps benchmark buffers, and reads the kernel's account of this process's memory. */
#include "memory.h"

#include "job/job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct memory memory_map(size_t size, bool shareable)
{
	struct memory memory = { .size = size, .descriptor = -1 };
	int flags = shareable ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;

	if (shareable) {
		memory.descriptor = memfd_create("weft-bench", MFD_CLOEXEC | MFD_ALLOW_SEALING);
		if (memory.descriptor < 0 || ftruncate(memory.descriptor, (off_t)size) ||
		    fcntl(memory.descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW))
			job_fail("cannot make a memfd of %zu bytes: %s", size, strerror(errno));
	}
	memory.base = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_POPULATE,
			   memory.descriptor, 0);
	if (memory.base == MAP_FAILED)
		job_fail("cannot map %zu bytes: %s", size, strerror(errno));
	return memory;
}

void memory_unmap(struct memory *memory)
{
	if (!memory->base)
		return;
	munmap(memory->base, memory->size);
	if (memory->descriptor >= 0)
		close(memory->descriptor);
	memory->base = NULL;
}

double memory_in_use(void)
{
	FILE *account = fopen("/proc/self/smaps_rollup", "re");
	double kibibytes = 0;
	char line[256];

	if (!account)
		job_fail("cannot read /proc/self/smaps_rollup: %s", strerror(errno));
	while (fgets(line, sizeof(line), account))
		if (!strncmp(line, "Pss:", 4))
			kibibytes = strtod(line + 4, NULL);
	fclose(account);
	return kibibytes * 1024;
}
