/* The allocators that the wrapped provider calls in place of the C library's. */
#include "refusal.h"

#include "../harness/job.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static atomic_long to_grant, to_refuse, *refused;

void refusal_stop(void)
{
	to_refuse = 0;
}

void refusal_plan(long granted, long count, atomic_long *tally)
{
	refused = tally;
	to_grant = granted;
	to_refuse = count;
}

/* The note gives the place in a form that addr2line takes. */
static bool refuses(const char *caller)
{
	Dl_info library;

	if (to_refuse <= 0 || to_grant-- > 0 || to_refuse-- <= 0)
		return false;
	if (!(*refused)++ && dladdr(caller, &library))
		job_note("after a refusal at libweft-fi.so+%#tx",
			 caller - 1 - (const char *)library.dli_fbase);
	errno = ENOMEM;
	return true;
}

#define WRAP(name, failure, parameters, ...)                                                       \
	void *__wrap_##name parameters;                                                            \
	void *__wrap_##name parameters                                                             \
	{                                                                                          \
		return refuses(__builtin_return_address(0)) ? (failure) : name(__VA_ARGS__);       \
	}

WRAP(malloc, NULL, (size_t size), size)
WRAP(calloc, NULL, (size_t count, size_t size), count, size)
WRAP(realloc, NULL, (void *old, size_t size), old, size)
WRAP(reallocarray, NULL, (void *old, size_t count, size_t size), old, count, size)
WRAP(aligned_alloc, NULL, (size_t alignment, size_t size), alignment, size)
WRAP(strdup, NULL, (const char *text), text)
WRAP(mmap, MAP_FAILED, (void *at, size_t size, int protection, int flags, int file, off_t offset),
     at, size, protection, flags, file, offset)
