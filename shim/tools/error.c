/* Fatal errors, backtraces, and waiting for a debugger. */
#include "tools/words.h"

#include <execinfo.h>
#include <gasnet_tools.h>
#include <signal.h>

#define BACKTRACE_DEPTH 64

/* A client's own definition replaces this one. */
__attribute__((weak)) gasnett_backtrace_type_t gasnett_backtrace_user;

/* The debugger clears this to let the process go on. */
static volatile int gasnet_frozen = 1;

void gasnett_backtrace_init(const char *executable)
{
	void *frame;

	/* The first call loads the unwinder, which a signal handler could not do safely. */
	(void)executable;
	backtrace(&frame, 1);
}

int gasnett_print_backtrace(int fd)
{
	const gasnett_backtrace_type_t *user = &gasnett_backtrace_user;
	const char *wanted = getenv("GASNET_BACKTRACE_TYPE");
	void *frames[BACKTRACE_DEPTH];

	if (user->fnp && user->name && wanted && strcasestr(wanted, user->name) && !user->fnp(fd))
		return 0;
	backtrace_symbols_fd(frames, backtrace(frames, BACKTRACE_DEPTH), fd);
	return 0;
}

/* A job that is failing has no use for a second error, about a mistyped setting. */
static int is_set(const char *key)
{
	const char *text = getenv(key);

	return text && parse_answer(text) > 0;
}

static int print_backtrace_if_enabled(int fd)
{
	return is_set("GASNET_BACKTRACE") ? gasnett_print_backtrace(fd) : 1;
}

int (*gasnett_print_backtrace_ifenabled)(int fd) = print_backtrace_if_enabled;

void gasnett_freezeForDebuggerNow(volatile int *flag, const char *flag_name)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	fprintf(stderr, "Process %d on %s waits for a debugger. To go on, set '%s' to 0.\n",
		(int)getpid(), host, flag_name);
	for (*flag = 1; *flag;)
		sleep(1);
}

void gasnett_freezeForDebuggerErr(void)
{
	if (is_set("GASNET_FREEZE_ON_ERROR"))
		gasnett_freezeForDebuggerNow(&gasnet_frozen, "gasnet_frozen");
}

char *gasneti_format_location(const char *function, const char *file, int line)
{
	char *location;

	return asprintf(&location, "%s() at %s:%d", function, file, line) < 0 ? NULL : location;
}

void gasneti_fatalerror_at(const char *location, const char *format, ...)
{
	char message[4096];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);

	fflush(stdout);
	fprintf(stderr, "*** FATAL ERROR%s%s: %s\n", location ? " in " : "",
		location ? location : "", message);
	gasnett_freezeForDebuggerErr();
	gasnett_print_backtrace_ifenabled(STDERR_FILENO);
	signal(SIGABRT, SIG_DFL);
	abort();
}
