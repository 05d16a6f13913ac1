/* What both launchers share: failure, memory, and small collectives. */
#include "job.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct job job = { .hosts = 1, .subject = "", .spins = JOB_SPINS_ALONE };

void job_fail(const char *format, ...)
{
	char cause[JOB_TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	if (job.launcher)
		job.launcher->abort(cause);
	fprintf(stderr, "weft-bench: %s\n", cause);
	exit(EXIT_FAILURE);
}

void *job_shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		job_fail("cannot map %zu bytes: %s", size, strerror(errno));
	return memory;
}

void *job_allocate(size_t count, size_t size)
{
	void *memory = calloc(count ? count : 1, size ? size : 1);

	if (!memory)
		job_fail("out of memory");
	return memory;
}

void job_broadcast(void *data, size_t size)
{
	char *all = job_allocate(job.ranks, size);

	job_gather(data, size, all);
	memcpy(data, all, size);
	free(all);
}

bool job_agree(char objection[JOB_TEXT_SIZE])
{
	char(*all)[JOB_TEXT_SIZE] = job_allocate(job.ranks, JOB_TEXT_SIZE);

	job_gather(objection, JOB_TEXT_SIZE, all);
	for (unsigned rank = job.ranks; rank--;)
		if (all[rank][0])
			memcpy(objection, all[rank], JOB_TEXT_SIZE);
	free(all);
	return !objection[0];
}

bool job_narrow(unsigned ranks)
{
	if (job.fixed_ranks)
		return true;
	job.launcher->narrow(ranks);
	return job.rank < ranks;
}

void job_widen(void)
{
	if (!job.fixed_ranks)
		job.launcher->widen();
}
