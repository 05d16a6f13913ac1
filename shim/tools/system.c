/* Facts about the host and the process, and small wrappers of system calls. */
#include <gasnet_tools.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

static pthread_once_t names_once = PTHREAD_ONCE_INIT;
static char host_name[HOST_NAME_MAX + 1];
static char executable_name[PATH_MAX];

static void read_names(void)
{
	gethostname(host_name, sizeof(host_name) - 1);
	if (readlink("/proc/self/exe", executable_name, sizeof(executable_name) - 1) < 0)
		executable_name[0] = '\0';
}

const char *gasnett_gethostname(void)
{
	pthread_once(&names_once, read_names);
	return host_name;
}

const char *gasnett_exe_name(void)
{
	pthread_once(&names_once, read_names);
	return executable_name;
}

int gasnett_cpu_count(void)
{
	long count = sysconf(_SC_NPROCESSORS_ONLN);

	return MAX(count, 0);
}

uint64_t gasnett_getPhysMemSz(int failure_is_fatal)
{
	long pages = sysconf(_SC_PHYS_PAGES);

	if (pages <= 0 && failure_is_fatal)
		gasnett_fatalerror_nopos("the size of physical memory is unknown");
	return (uint64_t)MAX(pages, 0) * sysconf(_SC_PAGESIZE);
}

const char *gasnett_performance_warning_str(void)
{
#ifdef __OPTIMIZE__
	return "";
#else
	return "        weft was compiled without optimisation\n";
#endif
}

const char *gasnett_release_version_str(void)
{
	return _STRINGIFY(GASNET_RELEASE_VERSION_MAJOR) "." _STRINGIFY(
		GASNET_RELEASE_VERSION_MINOR) "." _STRINGIFY(GASNET_RELEASE_VERSION_PATCH);
}

uint64_t gasnett_release_version(void)
{
	return GASNET_RELEASE_VERSION_MAJOR * UINT64_C(1000000) +
	       GASNET_RELEASE_VERSION_MINOR * UINT64_C(10000) + GASNET_RELEASE_VERSION_PATCH;
}

int gasnett_set_affinity(int rank)
{
	int count = gasnett_cpu_count();
	cpu_set_t set;

	if (!count || rank < 0)
		return 1;
	CPU_ZERO(&set);
	CPU_SET(rank % count, &set);
	return sched_setaffinity(0, sizeof(set), &set) != 0;
}

void gasnett_sched_yield(void)
{
	sched_yield();
}

void gasnett_flush_streams(void)
{
	fflush(NULL);
}

void gasnett_close_streams(void)
{
	/* The descriptors, since a second fclose of a stream is undefined. */
	fflush(NULL);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
}

void gasnett_killmyprocess(int status)
{
	_exit(status);
}

gasnett_sighandlerfn_t gasnett_reghandler(int number, gasnett_sighandlerfn_t handler)
{
	gasnett_sighandlerfn_t previous = signal(number, handler);

	if (previous == SIG_ERR)
		gasnett_fatalerror_nopos("gasnett_reghandler(%d): %s", number, strerror(errno));
	return previous;
}

int gasnett_maximize_rlimit(int resource, const char *name)
{
	char key[64];
	struct rlimit limit;

	snprintf(key, sizeof(key), "GASNET_MAXIMIZE_%s", name);
	if (!gasnett_getenv_yesno_withdefault(key, 1))
		return 1;
	if (getrlimit(resource, &limit))
		return 0;
	limit.rlim_cur = limit.rlim_max;
	return !setrlimit(resource, &limit);
}

int gasnett_maximize_rlimits(void)
{
#define MAXIMIZE(resource) gasnett_maximize_rlimit(resource, #resource)
	return MAXIMIZE(RLIMIT_CPU) & MAXIMIZE(RLIMIT_DATA) & MAXIMIZE(RLIMIT_RSS) &
	       MAXIMIZE(RLIMIT_STACK) & MAXIMIZE(RLIMIT_AS);
#undef MAXIMIZE
}

void *gasnett_mmap(uintptr_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}
