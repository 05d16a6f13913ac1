/* Queries /proc/self/maps by address, or before Linux 6.11 reads it from the top. */
#include "shm/area.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

/* The kernel's PROCMAP_QUERY, which the headers of older releases lack. */
struct query {
	uint64_t size;
	uint64_t choice;
	uint64_t address;
	uint64_t start;
	uint64_t end;
	uint64_t rights;
	uint64_t page_size;
	uint64_t offset;
	uint64_t inode;
	uint32_t major;
	uint32_t minor;
	uint32_t path_size;
	uint32_t unused_size;
	uint64_t path;
	uint64_t unused;
};

#define QUERY _IOWR('f', 17, struct query)
#define QUERY_WRITABLE 0x2
#define QUERY_SHARED 0x8

static int query_area(FILE *maps, uintptr_t address, struct shm_area *area)
{
	struct query query = { .size = sizeof(query),
			       .address = address,
			       .path_size = sizeof(area->path),
			       .path = (uintptr_t)area->path };

	area->path[0] = '\0';
	if (ioctl(fileno(maps), QUERY, &query))
		return -errno;
	area->start = query.start;
	area->end = query.end;
	area->offset = query.offset;
	area->device = makedev(query.major, query.minor);
	area->inode = query.inode;
	area->shared = query.rights & QUERY_SHARED;
	area->writable = query.rights & QUERY_WRITABLE;
	return 0;
}

static bool parse_area(const char *line, struct shm_area *area)
{
	unsigned major, minor;
	char rights[5];

	area->path[0] = '\0';
	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s %" SCNx64 " %x:%x %" SCNu64 " %4095[^\n]",
		   &area->start, &area->end, rights, &area->offset, &major, &minor, &area->inode,
		   area->path) < 7)
		return false;
	area->device = makedev(major, minor);
	area->shared = rights[3] == 's';
	area->writable = rights[1] == 'w';
	return true;
}

/* Goes on from where the last call stopped. */
static bool read_area(FILE *maps, uintptr_t address, struct shm_area *area)
{
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	while (!found && getline(&line, &size, maps) > 0) {
		char *dash;
		uintptr_t start = strtoull(line, &dash, 16);

		if (start > address)
			break;
		found = strtoull(dash + 1, NULL, 16) > address && parse_area(line, area);
	}
	free(line);
	return found;
}

static bool area_at(FILE *maps, uintptr_t address, struct shm_area *area)
{
	int error = query_area(maps, address, area);

	return !error || (error != -ENOENT && read_area(maps, address, area));
}

static bool continues(const struct shm_area *first, const struct shm_area *next)
{
	return next->device == first->device && next->inode == first->inode &&
	       next->shared == first->shared && next->writable == first->writable &&
	       next->offset - first->offset == next->start - first->start;
}

bool shm_area_find(uintptr_t start, uintptr_t end, struct shm_area *first)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	struct shm_area next;
	bool found;

	if (!maps)
		return false;
	found = area_at(maps, start, first);
	next.end = found ? first->end : end;
	while (found && next.end < end)
		found = area_at(maps, next.end, &next) && continues(first, &next);
	fclose(maps);
	return found;
}
