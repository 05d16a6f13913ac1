/* Runs commands for the tools' tests. */
#include "command.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static char command[2048];

const struct outcome *run(const char *format, ...)
{
	static const char preamble[] =
		"exec 2>&1; PATH=\"$WEFT_BUILDDIR/util/bench:$WEFT_BUILDDIR/util/info:$PATH\"; ";
	static struct outcome outcome;
	size_t length = (size_t)snprintf(command, sizeof(command), "%s", preamble);
	va_list arguments;
	FILE *output;

	cr_assert_not_null(getenv("WEFT_BUILDDIR"), "run this through make check");
	va_start(arguments, format);
	vsnprintf(command + length, sizeof(command) - length, format, arguments);
	va_end(arguments);

	output = popen(command, "r");
	cr_assert_not_null(output);
	outcome.text[fread(outcome.text, 1, sizeof(outcome.text) - 1, output)] = '\0';
	outcome.status = pclose(output);
	outcome.status = WIFEXITED(outcome.status) ? WEXITSTATUS(outcome.status) : -1;
	return &outcome;
}

void expect_outcome(const struct outcome *outcome, int status, const char *phrase)
{
	cr_expect(outcome->status == status && strstr(outcome->text, phrase),
		  "%s\nshould end with %d and say '%s', but ended with %d and said:\n%s", command,
		  status, phrase, outcome->status, outcome->text);
}

void needs_program(const char *name)
{
	if (run("command -v %s", name)->status)
		cr_skip_test("needs %s", name);
}
