/* Prints facts, advice and problems, and counts the last two. */
#include "info.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INDENT 28
#define WIDTH 100

static unsigned advice_count;
static unsigned problem_count;

static void print_wrapped(const char *name, const char *format, va_list arguments)
{
	char text[1024];
	const char *rest = text;

	vsnprintf(text, sizeof(text), format, arguments);
	printf("  %-*s ", INDENT - 3, name);
	while (strlen(rest) > WIDTH - INDENT) {
		const char *space = memrchr(rest, ' ', WIDTH - INDENT);

		if (!space && !(space = strchr(rest, ' ')))
			break;
		printf("%.*s\n%*s", (int)(space - rest), rest, INDENT, "");
		rest = space + 1;
	}
	puts(rest);
}

bool allows_transport(const char *name)
{
	const char *allowed = getenv("FI_WEFT_TRANSPORTS");

	return !allowed || !allowed[strspn(allowed, " \t")] || strcasestr(allowed, name);
}

void info_section(const char *title)
{
	printf("\n%s\n", title);
}

void info_fact(const char *name, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_wrapped(name, format, arguments);
	va_end(arguments);
}

void info_advice(const char *format, ...)
{
	va_list arguments;

	advice_count++;
	va_start(arguments, format);
	print_wrapped("  -> advice:", format, arguments);
	va_end(arguments);
}

void info_problem(const char *format, ...)
{
	va_list arguments;

	problem_count++;
	va_start(arguments, format);
	print_wrapped("  -> PROBLEM:", format, arguments);
	va_end(arguments);
}

bool info_conclude(void)
{
	if (problem_count)
		printf("\nweft is not ready here: see PROBLEM above.\n");
	else
		printf("\nweft is ready%s.\n", advice_count ? "; see the advice above" : "");
	return !problem_count;
}

const char *info_read_line(const char *path)
{
	static char line[256];
	FILE *file = fopen(path, "re");

	line[0] = '\0';
	if (!file)
		return line;
	if (fgets(line, sizeof(line), file))
		line[strcspn(line, "\n")] = '\0';
	fclose(file);
	return line;
}
