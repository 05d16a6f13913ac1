/* weft-run: runs an MPI or OpenSHMEM job on weft, with the settings that its library needs. */
#include "launch.h"
#include "text.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXIT_NOT_FOUND 127

static const char usage[] = "Usage: weft-run LAUNCHER [ARGUMENT]...\n"
			    "       weft-run --print [LAUNCHER [ARGUMENT]...]\n"
			    "Runs a job on weft, such as: weft-run mpirun -n 4 ./app\n"
			    "LAUNCHER is mpirun, mpiexec, srun or oshrun. --print shows the "
			    "settings, and runs nothing.\n";

static void print_for_shell(const struct setting *setting)
{
	printf("export %s='", setting->name);
	for (const char *at = setting->value; *at; at++)
		if (*at == '\'')
			fputs("'\\''", stdout);
		else
			putchar(*at);
	puts("'");
}

int main(int count, char **words)
{
	const char *option = count > 1 && words[1][0] == '-' ? words[1] : "";
	char **command = words + 1 + !!*option;
	bool prints = !strcmp(option, "--print");
	char *usual[] = { "mpiexec", NULL };
	struct settings settings = { 0 };
	struct stack stack;

	if (!strcmp(option, "-h") || !strcmp(option, "--help"))
		return fputs(usage, stdout) < 0;
	if (!strcmp(option, "--version"))
		return puts("weft-run " PACKAGE_VERSION) < 0;
	if (prints && !*command)
		command = usual;
	if (!*command || (*option && !prints && strcmp(option, "--") != 0)) {
		fputs(usage, stderr);
		return EXIT_OWN_FAILURE;
	}
	if (!text_find_program(command[0]))
		errx(EXIT_NOT_FOUND, "there is no program %s", command[0]);
	/* If that were ignored, no child's status could be had. */
	signal(SIGCHLD, SIG_DFL);
	stack = stack_recognise(command);
	settings_choose(&settings, &stack, command);
	if (!prints)
		return launch(&settings, &stack, command);
	for (size_t i = 0; i < settings.count; i++)
		print_for_shell(&settings.list[i]);
	if (settings.obstacle)
		warnx("a job may not use weft: %s", settings.obstacle);
	return fflush(stdout) ? EXIT_OWN_FAILURE : EXIT_SUCCESS;
}
