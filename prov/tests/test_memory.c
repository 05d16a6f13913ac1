/* The memory that a process may have, from files as a host and its control groups show them. */
#include "base/memory.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[] = "/tmp/weft-memory-XXXXXX";

static void write_file(const char *name, const char *text)
{
	char path[256];
	FILE *file;

	snprintf(path, sizeof(path), "%s", name);
	for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = fopen(path, "w");
	cr_assert(file && fputs(text, file) >= 0 && !fclose(file));
}

static void make_host(void)
{
	cr_assert(mkdtemp(root) && !chdir(root));
	write_file("proc/meminfo", "MemTotal:   1000 kB\nMemFree: 1 kB\nMemAvailable:    600 kB\n");
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int type __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

static void remove_host(void)
{
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void expect(size_t total, size_t available)
{
	struct weft_memory memory = weft_memory_measure_under("proc", "groups");

	cr_assert_eq(memory.total, total);
	cr_assert_eq(memory.available, available);
}

TestSuite(memory, .init = make_host, .fini = remove_host);

Test(memory, is_the_hosts_without_a_limit)
{
	write_file("proc/self/cgroup", "0::/job\n");
	write_file("groups/job/memory.max", "max\n");
	expect(1024000, 614400);
}

Test(memory, follows_the_limit_of_an_ancestor_and_spares_its_cache)
{
	write_file("proc/self/cgroup", "0::/job/step/task\n");
	write_file("groups/job/step/task/memory.max", "max\n");
	write_file("groups/job/memory.max", "50000\n");
	write_file("groups/job/memory.current", "45000\n");
	write_file("groups/job/memory.stat", "anon 1\ninactive_file 7000\nactive_file 3000\n");
	expect(50000, 15000);
}

Test(memory, follows_the_first_version_of_control_groups)
{
	write_file("proc/self/cgroup", "5:cpu:/other\n4:memory:/job\n");
	write_file("groups/memory/memory.limit_in_bytes", "9223372036854771712\n");
	write_file("groups/memory/job/memory.limit_in_bytes", "50000\n");
	write_file("groups/memory/job/memory.usage_in_bytes", "60000\n");
	expect(50000, 0);
}
