/* Recognises the MPI library behind a command line. */
#ifndef UTIL_RUN_STACK_H
#define UTIL_RUN_STACK_H

#include <stdbool.h>

enum stack_kind {
	STACK_UNKNOWN,
	STACK_OPEN_MPI,
	STACK_MPICH,
	STACK_INTEL_MPI,
};

struct stack {
	enum stack_kind kind;
	bool lacks_libfabric;
	bool needs_exports; /* its launcher passes a variable to other hosts only if -x names it */
	/* Of Open MPI. */
	const char *release; /* such as 4.1.4 */
	char *info;          /* its ompi_info */
};

/* `command` ends with NULL, and starts with a launcher that exists. */
struct stack stack_recognise(char *const *command);

#endif
