/* Makes strings, and reads the output of short commands. */
#include "text.h"

#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

char *text_format(const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		errx(EXIT_OWN_FAILURE, "out of memory");
	return text;
}

char *text_folder(const char *path)
{
	return dirname(text_format("%s", path));
}

char *text_after(const char *text, const char *start, const char *ends)
{
	const char *found = strstr(text, start);

	if (!found)
		return NULL;
	found += strlen(start);
	return text_format("%.*s", (int)strcspn(found, ends), found);
}

static bool is_program(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

char *text_find_program(const char *name)
{
	char *folders = text_format("%s", getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin");

	if (strchr(name, '/'))
		return is_program(name) ? text_format("%s", name) : NULL;
	for (char *folder; (folder = strsep(&folders, ":"));) {
		char *path = text_format("%s/%s", *folder ? folder : ".", name);

		if (is_program(path))
			return path;
	}
	return NULL;
}

char *text_output_of(char *const *arguments)
{
	static char output[1 << 16];
	posix_spawn_file_actions_t actions;
	size_t length = 0;
	ssize_t step;
	int ends[2];
	pid_t child;
	int error;

	if (pipe2(ends, O_CLOEXEC))
		err(EXIT_OWN_FAILURE, "cannot make a pipe");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	error = posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	while ((step = read(ends[0], output + length, sizeof(output) - length)) > 0)
		length += (size_t)step;
	close(ends[0]);
	if (!error)
		waitpid(child, NULL, 0);
	return text_format("%.*s", (int)length, output);
}
