/* Error codes and messages, and allocation that cannot fail. */
#include "base/base.h"
#include "base/ending.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_bool quiet;

static const struct error {
	int code;
	const char *name;
	const char *description;
} errors[] = {
#define ERROR(code, description)                                                                   \
	{                                                                                          \
		code, #code, description                                                           \
	}
	ERROR(GASNET_OK, "No error"),
	ERROR(GASNET_ERR_NOT_INIT, "GASNet has not been initialised"),
	ERROR(GASNET_ERR_RESOURCE, "A resource that the call needs is not available"),
	ERROR(GASNET_ERR_BAD_ARG, "An argument is not valid"),
	ERROR(GASNET_ERR_NOT_READY, "The operation is not complete yet"),
	ERROR(GASNET_ERR_BARRIER_MISMATCH, "The ranks gave a barrier different names"),
	{ -1, "*unknown*", "Not a GASNet error code" },
};

static const struct error *look_up(int code)
{
	const struct error *error = errors;

	while (error->code != code && error->code != -1)
		error++;
	return error;
}

const char *gasnet_ErrorName(int error)
{
	return look_up(error)->name;
}

const char *gasnet_ErrorDesc(int error)
{
	return look_up(error)->description;
}

int gex_System_GetVerboseErrors(void)
{
	return !quiet;
}

void gex_System_SetVerboseErrors(int enable)
{
	quiet = !enable;
}

/* One write a line keeps the ranks' messages apart. */
__attribute__((format(printf, 2, 0))) static void report(const char *call, const char *format,
							 va_list arguments)
{
	char message[1024];

	vsnprintf(message, sizeof(message), format, arguments);
	if (gasneti_nodes)
		dprintf(STDERR_FILENO, "GASNet rank %u: %s: %s\n", gasneti_mynode, call, message);
	else
		dprintf(STDERR_FILENO, "GASNet: %s: %s\n", call, message);
}

void gexi_finish_exit(void)
{
	/* Unlike fflush(NULL), this does not wait for a thread that is blocked reading. */
	fcloseall();
	_exit(gexi_ending.finish(gexi_thread.exit_status));
}

void gexi_fatal(const char *call, const char *format, ...)
{
	va_list arguments;

	if (gexi_thread.has_left)
		gexi_finish_exit();
	fflush(stdout);
	va_start(arguments, format);
	report(call, format, arguments);
	va_end(arguments);
	gasnett_print_backtrace_ifenabled(STDERR_FILENO);
	fcloseall();
	if (gexi_ending.fail)
		gexi_ending.fail(1);
	_exit(1);
}

int gexi_refuse(int error, const char *call, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!quiet)
		report(call, format, arguments);
	va_end(arguments);
	return error;
}

void gexi_refuse_rank(const char *call, gex_TM_t tm, gex_Rank_t rank)
{
	if (!tm)
		gexi_fatal(call, "the team is GEX_TM_INVALID");
	gexi_fatal(call, "rank %u is out of range for a team of %u", rank, tm->size);
}

static void *allocated(void *memory, size_t count, size_t size)
{
	if (!memory)
		gexi_fatal("malloc", "out of memory for %zu items of %zu bytes", count, size);
	return memory;
}

void *gexi_allocate(size_t count, size_t size)
{
	return allocated(calloc(count ? count : 1, size ? size : 1), count, size);
}

void *gexi_allocate_uncleared(size_t size)
{
	return allocated(malloc(size), 1, size);
}

void *gexi_allocate_aligned(size_t size)
{
	return allocated(aligned_alloc(WEFT_LINE, weft_align_up(size, WEFT_LINE)), 1, size);
}
