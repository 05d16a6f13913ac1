/* Reads /proc/self/maps, then looks for a way to the same file. */
#include "shm/backing.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

struct area {
	uintptr_t start;
	uintptr_t end;
	uint64_t offset;
	dev_t device;
	uint64_t inode;
	char rights[5];
	char path[PATH_MAX];
};

static bool parse_area(const char *line, struct area *area)
{
	unsigned major, minor;

	area->path[0] = '\0';
	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s %" SCNx64 " %x:%x %" SCNu64 " %4095[^\n]",
		   &area->start, &area->end, area->rights, &area->offset, &major, &minor,
		   &area->inode, area->path) < 7)
		return false;
	area->device = makedev(major, minor);
	return true;
}

static bool continues(const struct area *first, uintptr_t reached, const struct area *next)
{
	return next->start == reached && next->device == first->device &&
	       next->inode == first->inode && !strcmp(next->rights, first->rights) &&
	       next->offset - first->offset == next->start - first->start;
}

/* Finds the area in which the range starts, provided that the same file goes on to its end. */
static bool find_area(uintptr_t start, uintptr_t end, struct area *first)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	uintptr_t reached = 0;
	struct area area;
	char *line = NULL;
	size_t size = 0;

	if (!maps)
		return false;
	while (reached < end && getline(&line, &size, maps) > 0 && parse_area(line, &area)) {
		if (area.end <= start)
			continue;
		if (reached ? !continues(first, reached, &area) : area.start > start)
			break;
		if (!reached)
			*first = area;
		reached = area.end;
	}
	free(line);
	fclose(maps);
	return reached >= end && reached;
}

static bool is_the_file(const struct stat *status, const struct statfs *system,
			const struct area *area)
{
	return S_ISREG(status->st_mode) && status->st_dev == area->device &&
	       status->st_ino == area->inode &&
	       (system->f_type == TMPFS_MAGIC || system->f_type == HUGETLBFS_MAGIC);
}

/* The application's own descriptor is lent as it is: closing a copy would drop its file locks. */
static int find_descriptor(const struct area *area, bool writable)
{
	DIR *folder = opendir("/proc/self/fd");
	struct dirent *entry;
	int found = -1;

	if (!folder)
		return -1;
	while (found < 0 && (entry = readdir(folder))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		struct statfs system;
		struct stat status;

		if (!fstat(fd, &status) && status.st_ino == area->inode && !fstatfs(fd, &system) &&
		    is_the_file(&status, &system, area) &&
		    (!writable || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR))
			found = fd;
	}
	closedir(folder);
	return found;
}

static int reopen(const char *path, const struct area *area, bool writable)
{
	struct statfs system;
	struct stat status;

	if (stat(path, &status) || statfs(path, &system) || !is_the_file(&status, &system, area))
		return -1;
	return open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);
}

bool shm_backing_find(const void *address, size_t length, bool writable,
		      struct shm_backing *backing)
{
	uintptr_t start = (uintptr_t)address;
	struct area area;
	char link[64];

	if (!find_area(start, start + length, &area) || area.rights[3] != 's' ||
	    (writable && area.rights[1] != 'w'))
		return false;
	backing->offset = area.offset + (start - area.start);
	backing->inode = area.inode;
	backing->fd = find_descriptor(&area, writable);
	backing->opened = backing->fd < 0;
	if (backing->fd < 0)
		backing->fd = reopen(area.path, &area, writable);
	/* A file with neither a name nor a descriptor opens only with privileges. */
	snprintf(link, sizeof(link), "/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR, area.start,
		 area.end);
	if (backing->fd < 0)
		backing->fd = reopen(link, &area, writable);
	return backing->fd >= 0;
}
