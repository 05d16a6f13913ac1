/* The host: its topology, the kernel features that weft uses, and this process's limits. */
#include "info.h"

#include <errno.h>
#include <hwloc.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/size.h>

#define AMPLE_LOCKED_MEMORY ((rlim_t)1 << 30)
#define AMPLE_DESCRIPTORS 1024
#define AMPLE_MAPPINGS 65530

static void report_cache(hwloc_topology_t topology, hwloc_obj_type_t type, const char *name)
{
	hwloc_obj_t cache = hwloc_get_obj_by_type(topology, type, 0);
	char size[WEFT_SIZE_TEXT];

	if (cache)
		info_fact(name, "%d of %s", hwloc_get_nbobjs_by_type(topology, type),
			  weft_format_size(cache->attr->cache.size, size));
}

void report_topology(void)
{
	hwloc_bitmap_t binding = hwloc_bitmap_alloc();
	hwloc_topology_t topology;
	hwloc_obj_t package;
	char list[256];

	info_section("Topology");
	if (!binding || hwloc_topology_init(&topology) || hwloc_topology_load(topology)) {
		info_advice("hwloc cannot read the topology (%s). Mount /sys.", strerror(errno));
		hwloc_bitmap_free(binding);
		return;
	}
	package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
	if (package && hwloc_obj_get_info_by_name(package, "CPUModel"))
		info_fact("processor", "%s", hwloc_obj_get_info_by_name(package, "CPUModel"));
	info_fact("packages, NUMA nodes", "%d, %d",
		  hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE),
		  hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE));
	info_fact("cores, threads", "%d, %d", hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE),
		  hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU));
	report_cache(topology, HWLOC_OBJ_L2CACHE, "L2 caches");
	report_cache(topology, HWLOC_OBJ_L3CACHE, "L3 caches");
	if (!hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_PROCESS)) {
		hwloc_bitmap_list_snprintf(list, sizeof(list), binding);
		info_fact("this process may run on", "%s", list);
	}
	hwloc_bitmap_free(binding);
	hwloc_topology_destroy(topology);
}

static int read_from(pid_t owner)
{
	static char original = 1;
	char copy;
	struct iovec local = { &copy, 1 }, remote = { &original, 1 };

	return process_vm_readv(owner, &local, 1, &remote, 1, 0) == 1 ? 0 : errno;
}

/* Between siblings, as ranks are: a parent may be allowed what they are not. Returns an errno. */
static int try_cross_memory_attach(void)
{
	pid_t owner = fork(), reader;
	int status = 0, error;

	if (owner < 0)
		return errno;
	if (!owner) {
		sleep(10);
		_exit(0);
	}
	reader = fork();
	if (!reader)
		_exit(read_from(owner));
	if (reader < 0 || waitpid(reader, &status, 0) < 0)
		error = errno;
	else
		error = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
	kill(owner, SIGKILL);
	waitpid(owner, NULL, 0);
	return error;
}

static void report_cross_memory_attach(void)
{
	long scope = strtol(info_read_line("/proc/sys/kernel/yama/ptrace_scope"), NULL, 10);
	int error = try_cross_memory_attach();

	if (!error) {
		info_fact("cross-memory attach", "works");
		return;
	}
	info_fact("cross-memory attach", "refused: %s", strerror(error));
	info_advice("Large transfers of private memory will be copied twice. %s",
		    scope ? "Set the sysctl kernel.yama.ptrace_scope to 0."
			  : "In a container, allow process_vm_readv and process_vm_writev, for "
			    "example with --cap-add SYS_PTRACE.");
}

void report_kernel(void)
{
	int descriptor = memfd_create("weft-info", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct utsname names;

	info_section("Kernel");
	if (descriptor < 0)
		info_problem(
			"memfd_create fails (%s), so there is no shared memory. Allow it in the "
			"container's seccomp profile.",
			strerror(errno));
	else
		close(descriptor);
	if (!uname(&names))
		info_fact("release", "%s %s", names.release, names.machine);
	report_cross_memory_attach();
	if (!syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0)) {
		info_fact("membarrier", "works");
		return;
	}
	info_fact("membarrier", "refused: %s", strerror(errno));
	info_advice("Every call will take a lock. Use Linux 4.14 or later, and allow membarrier in "
		    "the container's seccomp profile.");
}

static rlim_t report_limit(int resource, const char *name, bool in_bytes)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	char size[WEFT_SIZE_TEXT];

	getrlimit(resource, &limit);
	if (limit.rlim_cur == RLIM_INFINITY)
		info_fact(name, "unlimited");
	else if (in_bytes)
		info_fact(name, "%s", weft_format_size(limit.rlim_cur, size));
	else
		info_fact(name, "%ju", (uintmax_t)limit.rlim_cur);
	return limit.rlim_cur;
}

void report_limits(bool has_device)
{
	long mappings = strtol(info_read_line("/proc/sys/vm/max_map_count"), NULL, 10);

	info_section("Limits");
	if (report_limit(RLIMIT_MEMLOCK, "locked memory", true) < AMPLE_LOCKED_MEMORY && has_device)
		info_advice("RDMA may pin three quarters of this, and copies what does not fit. "
			    "Set memlock to "
			    "unlimited in /etc/security/limits.conf, and LimitMEMLOCK=infinity for "
			    "the batch system's daemon.");
	if (report_limit(RLIMIT_NOFILE, "open files", false) < AMPLE_DESCRIPTORS)
		info_advice("Many peers that connect at once can run out of descriptors. Raise "
			    "'ulimit -n' to %d.",
			    AMPLE_DESCRIPTORS);
	if (report_limit(RLIMIT_FSIZE, "file size", true) != RLIM_INFINITY)
		info_advice(
			"This limits rings and GASNet segments too. Set 'ulimit -f unlimited'.");
	if (!mappings)
		return;
	info_fact("mappings", "%ld", mappings);
	if (mappings < AMPLE_MAPPINGS)
		info_advice(
			"Each peer on this host takes a few. Raise the sysctl vm.max_map_count to "
			"%d.",
			AMPLE_MAPPINGS);
}
