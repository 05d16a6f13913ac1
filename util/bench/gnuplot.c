/* Feeds a script to gnuplot, which writes SVG. */
#include "gnuplot.h"

#include "job/job.h"

#include <ctype.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char preamble[] =
	"set encoding utf8\n"
	"set micro\n"
	"set terminal svg size width, height font 'sans-serif,12' noenhanced background 'white'\n"
	"do for [i = 1:8] {\n"
	"	set linetype i linecolor rgb word('#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 "
	"#000000 #999999', i) linewidth 1.5 pointtype int(word('7 5 9 13 11 6 4 8', i)) pointsize "
	"0.4\n"
	"}\n"
	"set style line 100 linecolor rgb '#555555' linewidth 1\n"
	"set grid linetype 1 linewidth 0.5 linecolor rgb '#dddddd'\n"
	"set border 0\n"
	"set tics scale 0\n"
	"set errorbars small\n";

static FILE *temporary_file(void)
{
	FILE *file = tmpfile();

	if (!file)
		job_fail("cannot make a temporary file: %m");
	return file;
}

/* Closes the script. */
static void run(FILE *script, char *settings, int output)
{
	char *arguments[] = { "gnuplot", "--default-settings", "-e", settings, "/dev/stdin", NULL };
	posix_spawn_file_actions_t actions;
	int error, status;
	pid_t process;

	if (fseek(script, 0, SEEK_SET) || ferror(script))
		job_fail("cannot write gnuplot's script: %m");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(script), STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	error = posix_spawnp(&process, arguments[0], &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	fclose(script);
	if (error)
		job_fail("--svg needs gnuplot, which cannot be run (%s); install it, or use --csv",
			 strerror(error));
	if (waitpid(process, &status, 0) < 0 || status)
		job_fail("gnuplot failed");
}

void gnuplot_require(void)
{
	run(temporary_file(), "exit", STDOUT_FILENO);
}

FILE *gnuplot_begin(void)
{
	FILE *script = temporary_file();

	fputs(preamble, script);
	return script;
}

/* gnuplot reads four octal digits after a backslash if the first is a zero. */
void gnuplot_quote(FILE *script, const char *before, const char *text, const char *after)
{
	fprintf(script, "%s\"", before);
	for (const unsigned char *next = (const unsigned char *)text; *next; next++)
		fprintf(script, isalnum(*next) ? "%c" : "\\%04o", iscntrl(*next) ? ' ' : *next);
	fprintf(script, "\"%s", after);
}

/* gnuplot ignores a failed write, so its output passes through this process. */
void gnuplot_draw(FILE *script, unsigned width, unsigned height, FILE *svg)
{
	FILE *drawing = temporary_file();
	char settings[64];

	snprintf(settings, sizeof(settings), "width = %u.0; height = %u.0", width, height);
	run(script, settings, fileno(drawing));
	rewind(drawing);
	for (int byte; (byte = getc(drawing)) != EOF;)
		putc(byte, svg);
	fclose(drawing);
}
