/* Reads the guest's settings and counters. */
#include "rig.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

const char *rig_setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		job_skip("this test runs under util/verbs-rig");
	return value;
}

int rig_guest(void)
{
	return (int)strtol(rig_setting("RIG_NODE"), NULL, 10);
}

void rig_open(struct node *node)
{
	struct node_options options = node->options;

	rig_guest();
	node_open(node, &options);
	node_join(node);
}

void rig_run(const char *program, ...)
{
	char *arguments[16] = { (char *)program };
	va_list rest;
	int status;
	pid_t pid;

	rig_guest();
	va_start(rest, program);
	for (size_t i = 1; i < COUNT_OF(arguments) - 1 && arguments[i - 1]; i++)
		arguments[i] = va_arg(rest, char *);
	va_end(rest);
	CHECK(!posix_spawnp(&pid, program, NULL, NULL, arguments, environ));
	CHECK_THAT(waitpid(pid, &status, 0) == pid && !status, "%s failed", program);
}

long device_counter(const char *name)
{
	char path[128], text[32];
	FILE *file;

	/* The kernel keeps a reading for 10 ms. */
	job_sleep(0.05);
	snprintf(path, sizeof(path), "/sys/class/infiniband/rxe0/ports/1/hw_counters/%s", name);
	file = fopen(path, "r");
	CHECK(file && fgets(text, sizeof(text), file) && !fclose(file));
	return strtol(text, NULL, 10);
}

size_t pinned_bytes(void)
{
	return usage_bytes("/proc/self/status", "VmPin:");
}
