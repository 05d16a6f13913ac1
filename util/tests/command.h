/* Runs a built tool as a user would, and keeps what it said. */
#ifndef UTIL_TESTS_COMMAND_H
#define UTIL_TESTS_COMMAND_H

struct outcome {
	int status;
	char text[1 << 16]; /* standard output and standard error */
};

/* Runs a shell command with the tools on PATH. The result is good until the next call. */
const struct outcome *run(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fails the test unless the command ended with `status` and said `phrase`. */
void expect_outcome(const struct outcome *outcome, int status, const char *phrase);

/* Skips the test unless it is on PATH. */
void needs_program(const char *name);

#endif
