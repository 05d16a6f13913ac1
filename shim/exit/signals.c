/* Turns the signals that end a job into the one that GASNet promises its clients, SIGQUIT. */
#include "base/base.h"
#include "exit/exit.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Each list ends with 0. */
static const int terminations[] = { SIGINT, SIGTERM, SIGHUP, 0 };
static const int crashes[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, 0 };

static void on_quit(int signal)
{
	gasnet_exit(128 + signal);
}

static void die_of(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

/* GASNet promises clients one signal to clean up on, whatever ends the job. */
static void on_termination(int signal)
{
	struct sigaction quit;

	/* Whoever sent SIGQUIT will kill a handler that takes too long. */
	if (gexi_is_quitting())
		return;
	gexi_note_termination();
	sigaction(SIGQUIT, NULL, &quit);
	if (quit.sa_handler != on_quit && quit.sa_handler != SIG_DFL)
		raise(SIGQUIT);
	gexi_leave_terminated(128 + signal);
	fcloseall();
	die_of(signal);
}

static void on_crash(int signal)
{
	gasnett_print_backtrace_ifenabled(STDERR_FILENO);
	die_of(signal);
}

static void (*handler_of(int signal))(int)
{
	struct sigaction action;

	sigaction(signal, NULL, &action);
	return action.sa_handler;
}

static void catch_if_default(int number, void (*handler)(int))
{
	if (handler_of(number) == SIG_DFL)
		signal(number, handler);
}

void gexi_catch_signals(void)
{
	/* Shells start background jobs with SIGQUIT ignored. */
	if (handler_of(SIGQUIT) == SIG_IGN)
		signal(SIGQUIT, SIG_DFL);
	catch_if_default(SIGQUIT, on_quit);
	for (const int *number = terminations; *number; number++)
		catch_if_default(*number, on_termination);
	if (gasnett_getenv_yesno_withdefault("GASNET_BACKTRACE", 0))
		for (const int *number = crashes; *number; number++)
			catch_if_default(*number, on_crash);
}
