/* Reads /proc/meminfo, and the limits of each control group from this process's up. */
#include "base/memory.h"

#include "weft/compiler.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNKNOWN SIZE_MAX

struct hierarchy {
	const char *controllers; /* as they stand in /proc/self/cgroup */
	const char *folder;
	const char *limit;
	const char *usage;
	const char *reclaimable[2]; /* lines of memory.stat */
};

static const struct hierarchy hierarchies[] = {
	{ "::", "", "memory.max", "memory.current", { "inactive_file ", "active_file " } },
	{ ":memory:",
	  "/memory",
	  "memory.limit_in_bytes",
	  "memory.usage_in_bytes",
	  { "total_inactive_file ", "total_active_file " } },
};

static FILE *open_in(const char *folder, const char *name)
{
	char path[PATH_MAX];

	return snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re")
									      : NULL;
}

/* The number on the first line that starts with `label`, or `otherwise`. */
static size_t read_number(const char *folder, const char *name, const char *label, size_t otherwise)
{
	FILE *file = open_in(folder, name);
	size_t number = otherwise;
	char line[128];

	while (file && fgets(line, sizeof(line), file)) {
		const char *start = line + strlen(label);
		char *end;

		if (strncmp(line, label, strlen(label)) != 0)
			continue;
		number = strtoull(start, &end, 10);
		number = end == start ? otherwise : number;
		break;
	}
	if (file)
		fclose(file);
	return number;
}

static void apply_group(struct weft_memory *memory, const struct hierarchy *hierarchy,
			const char *folder)
{
	size_t limit = read_number(folder, hierarchy->limit, "", UNKNOWN);
	size_t used;

	if (limit == UNKNOWN)
		return;
	used = read_number(folder, hierarchy->usage, "", 0);
	for (size_t i = 0; i < weft_array_size(hierarchy->reclaimable); i++)
		used -= weft_min(used,
				 read_number(folder, "memory.stat", hierarchy->reclaimable[i], 0));
	memory->total = weft_min(memory->total, limit);
	memory->available = weft_min(memory->available, limit - weft_min(limit, used));
}

static void apply_groups(struct weft_memory *memory, const struct hierarchy *hierarchy,
			 const char *groups, const char *line)
{
	const char *group = strstr(line, hierarchy->controllers);
	size_t root = strlen(groups) + strlen(hierarchy->folder);
	char folder[PATH_MAX];

	if (!group)
		return;
	group += strlen(hierarchy->controllers);
	snprintf(folder, sizeof(folder), "%s%s%.*s", groups, hierarchy->folder,
		 (int)strcspn(group, "\n"), group);
	for (char *slash = folder; slash; slash = strrchr(folder + root, '/')) {
		if (slash != folder)
			*slash = '\0';
		apply_group(memory, hierarchy, folder);
	}
}

struct weft_memory weft_memory_measure_under(const char *proc, const char *groups)
{
	struct weft_memory memory = {
		read_number(proc, "meminfo", "MemTotal:", UNKNOWN >> 10) << 10,
		read_number(proc, "meminfo", "MemAvailable:", UNKNOWN >> 10) << 10,
	};
	FILE *own = open_in(proc, "self/cgroup");
	char line[PATH_MAX];

	while (own && fgets(line, sizeof(line), own))
		for (size_t i = 0; i < weft_array_size(hierarchies); i++)
			apply_groups(&memory, &hierarchies[i], groups, line);
	if (own)
		fclose(own);
	return memory;
}

struct weft_memory weft_memory_measure(void)
{
	return weft_memory_measure_under("/proc", "/sys/fs/cgroup");
}
