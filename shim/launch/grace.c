/* The time that ranks are given when a job ends, and what is said when it runs out. */
#include "launch/grace.h"

#include "launch/launcher.h"

#include <gasnet_tools.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static double seconds_in(const char *variable, double fallback)
{
	double seconds = gasnett_getenv_dbl_withdefault(variable, fallback);

	if (!(seconds >= 0 && seconds <= 1e9))
		gasnett_fatalerror_nopos("%s=%g is not a time in seconds", variable, seconds);
	return seconds;
}

/* Each default is at least that of GASNet's conduit of the same name. */
uint64_t gexi_exit_grace_ns(uint32_t ranks, bool is_smp)
{
	double least = seconds_in("GASNET_EXITTIMEOUT_MIN", is_smp ? 2 : 10);
	double per_rank = seconds_in("GASNET_EXITTIMEOUT_FACTOR", is_smp ? 0.1 : 0.25);
	double most = seconds_in("GASNET_EXITTIMEOUT_MAX", MAX(least, is_smp ? 30 : 480));

	return seconds_in("GASNET_EXITTIMEOUT", MIN(most, least + per_rank * ranks)) *
	       GEXI_NS_PER_SECOND;
}

void gexi_say(const char *format, ...)
{
	char message[256], line[sizeof(message) + 32];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	if (write(STDERR_FILENO, line,
		  snprintf(line, sizeof(line), "%.16s: %s\n", gexi_member.name, message)) < 0)
		return;
}

static void announce(const char *action, struct gexi_stragglers stragglers, uint64_t waited_ns,
		     const char *cause)
{
	char others[32] = "";

	if (stragglers.count > 1)
		snprintf(others, sizeof(others), " and %u more", stragglers.count - 1);
	if (stragglers.count)
		gexi_say("%s rank %u%s, still running %.1f s after %s", action, stragglers.first,
			 others, (double)waited_ns / GEXI_NS_PER_SECOND, cause);
}

void gexi_announce_quit(struct gexi_stragglers stragglers, uint64_t waited_ns)
{
	announce("sending SIGQUIT to", stragglers, waited_ns,
		 "another rank exited (GASNET_EXITTIMEOUT sets that time)");
}

void gexi_announce_kill(struct gexi_stragglers stragglers, uint64_t waited_ns)
{
	announce("killing", stragglers, waited_ns, "SIGQUIT");
}
