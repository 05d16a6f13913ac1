/* Reads the states of a process's threads from /proc. */
#include "shm/stopped.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool thread_is_stopped(pid_t pid, long thread)
{
	char text[96];
	const char *name_end;
	ssize_t length;
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/task/%ld/stat", (int)pid, thread);
	fd = open(text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[length > 0 ? length : 0] = '\0';
	name_end = strrchr(text, ')');
	return name_end && (!strncmp(name_end, ") T", 3) || !strncmp(name_end, ") t", 3));
}

/* It may have been mounted for another PID namespace. */
static bool proc_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

bool shm_process_is_stopped(pid_t pid)
{
	struct dirent *entry;
	bool stopped = true;
	char path[32];
	DIR *threads;

	if (pid <= 0 || !thread_is_stopped(pid, pid) || !proc_is_ours())
		return false;
	snprintf(path, sizeof(path), "/proc/%d/task", (int)pid);
	threads = opendir(path);
	if (!threads)
		return false;
	while (stopped && (entry = readdir(threads)))
		stopped = entry->d_name[0] == '.' ||
			  thread_is_stopped(pid, strtol(entry->d_name, NULL, 10));
	closedir(threads);
	return stopped;
}
