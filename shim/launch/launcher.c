/* What every launcher knows of this process, and how it reports an error to the program. */
#include "launch/launcher.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct gexi_member gexi_member = { .name = "GASNet" };

void gexi_launch_error(const char *format, ...)
{
	char cause[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	gexi_member.fail(cause);
	abort();
}
