/* Enters the namespaces, and brings loopback up. */
#include "network.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

bool write_kernel_file(const char *path, const char *format, unsigned first, unsigned second)
{
	int file = open(path, O_WRONLY);
	bool written = file >= 0 && dprintf(file, format, first, second) > 0;

	if (file >= 0)
		close(file);
	return written;
}

bool network_map_user(unsigned user, unsigned group, bool to_root)
{
	return write_kernel_file("/proc/self/setgroups", "deny", 0, 0) &&
	       write_kernel_file("/proc/self/uid_map", "%u %u 1", to_root ? 0 : user, user) &&
	       write_kernel_file("/proc/self/gid_map", "%u %u 1", to_root ? 0 : group, group);
}

static bool raise_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	bool raised = fd >= 0 && !ioctl(fd, SIOCSIFFLAGS, &request);

	if (fd >= 0)
		close(fd);
	return raised;
}

bool network_isolate(void)
{
	unsigned user = geteuid(), group = getegid();

	if (unshare(CLONE_NEWNET) &&
	    (unshare(CLONE_NEWNET | CLONE_NEWUSER) || !network_map_user(user, group, true)))
		return false;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return raise_loopback();
}
