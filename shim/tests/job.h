/* Runs whole jobs for the shim's tests, and checks that they leave no process behind. */
#ifndef SHIM_TESTS_JOB_H
#define SHIM_TESTS_JOB_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct job {
	pid_t process;
	char command[1536];
	FILE *log;
	int status;         /* as a shell gives it */
	char output[16384]; /* both streams */
};

/* Starts a shell command in the build folder, in a process group of its own. */
void job_start(struct job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));
void job_await_output(struct job *job, const char *text);

/* Fails the test if the job hangs, or if any of its processes outlives it. */
void job_finish(struct job *job);

/* All of the above; then asserts the status, and that the output holds `text`. */
const char *job_expect(int status, const char *text, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

bool job_can_run(const char *program);

/* Skips the test unless that launcher is installed, and the library can join its jobs. */
void job_needs(const char *launcher);

#endif
