/* Signals, limits, users, affinity and standard error. */
#include "system.h"

#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool is_stopped(pid_t pid)
{
	char text[128];
	FILE *file;

	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	file = fopen(text, "r");
	CHECK(file && fgets(text, sizeof(text), file));
	fclose(file);
	return strstr(text, ") T");
}

void system_stop(int rank)
{
	CHECK(!kill(job_pid(rank), SIGSTOP));
	QUIETLY_UNTIL(is_stopped(job_pid(rank)));
	/* Its other threads follow. */
	job_sleep(0.02 * (double)job_slowdown());
}

void system_resume(int rank)
{
	CHECK(!kill(job_pid(rank), SIGCONT));
}

rlim_t system_limit(int resource, rlim_t soft)
{
	struct rlimit limit;
	rlim_t old;

	CHECK(!getrlimit(resource, &limit));
	old = limit.rlim_cur;
	limit.rlim_cur = soft;
	CHECK(!setrlimit(resource, &limit));
	return old;
}

void system_become(uid_t user)
{
	if (setgroups(0, NULL) || setgid(user) || setuid(user))
		job_skip("only root can become another user");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 1);
}

void system_pin(int index)
{
	cpu_set_t allowed, one;

	CHECK(!sched_getaffinity(getppid(), sizeof(allowed), &allowed));
	CPU_ZERO(&one);
	for (int processor = 0; processor < CPU_SETSIZE; processor++)
		if (CPU_ISSET(processor, &allowed) && !index--)
			CPU_SET(processor, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		job_skip("this test needs more processors");
}

void system_capture_warnings(void)
{
	int file = memfd_create("warnings", MFD_CLOEXEC);

	CHECK(file >= 0 && dup2(file, STDERR_FILENO) >= 0 && !setenv("FI_LOG_LEVEL", "warn", 1));
	close(file);
}

bool system_has_warned(const char *text)
{
	static char log[1 << 16];
	off_t end = lseek(STDERR_FILENO, 0, SEEK_CUR), room = sizeof(log) - 1;
	ssize_t length = pread(STDERR_FILENO, log, room, end > room ? end - room : 0);

	CHECK(length >= 0);
	log[length] = '\0';
	return strstr(log, text);
}
