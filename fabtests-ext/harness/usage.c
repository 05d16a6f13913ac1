/* Counts this process's memory, mappings, descriptors and time. */
#include "usage.h"

#include "job.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t usage_bytes(const char *path, const char *label)
{
	FILE *file = fopen(path, "r");
	char line[256] = "";

	CHECK(file);
	while (strncmp(line, label, strlen(label)) != 0)
		CHECK(fgets(line, sizeof(line), file));
	fclose(file);
	return strtoul(line + strlen(label), NULL, 10) * KIB;
}

size_t usage_resident(void)
{
	return usage_bytes("/proc/self/status", "VmRSS:");
}

size_t usage_mappings(void)
{
	FILE *file = fopen("/proc/self/maps", "r");
	size_t count = 0;

	CHECK(file);
	for (int next; (next = getc(file)) != EOF;)
		count += next == '\n';
	fclose(file);
	return count;
}

size_t folder_entries(const char *path)
{
	DIR *folder = opendir(path);
	size_t count = 0;

	CHECK(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count - 2;
}

size_t usage_descriptors(void)
{
	return folder_entries("/proc/self/fd") - 1;
}
