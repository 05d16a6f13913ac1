/* Looks for a way to the file of an area, within a share of the process's time. */
#include "shm/backing.h"

#include "weft/clock.h"
#include "weft/compiler.h"
#include "weft/tuning.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

static bool is_the_file(const struct stat *status, const struct statfs *system,
			const struct shm_area *area)
{
	return S_ISREG(status->st_mode) && status->st_dev == area->device &&
	       status->st_ino == area->inode &&
	       (system->f_type == TMPFS_MAGIC || system->f_type == HUGETLBFS_MAGIC);
}

static bool leads_to(int fd, const struct shm_area *area, bool writable)
{
	struct statfs system;
	struct stat status;

	return !fstat(fd, &status) && status.st_ino == area->inode && !fstatfs(fd, &system) &&
	       is_the_file(&status, &system, area) &&
	       (!writable || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR);
}

/* The application's own descriptor is lent as it is: closing a copy would drop its file locks. */
static int find_descriptor(int last, const struct shm_area *area, bool writable)
{
	struct dirent *entry;
	int found = -1;
	DIR *folder;

	for (int fd = last; fd <= last + 1; fd++)
		if (leads_to(fd, area, writable))
			return fd;
	folder = opendir("/proc/self/fd");
	if (!folder)
		return -1;
	while (found < 0 && (entry = readdir(folder))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (leads_to(fd, area, writable))
			found = fd;
	}
	closedir(folder);
	return found;
}

static int reopen(const char *path, const struct shm_area *area, bool writable)
{
	struct statfs system;
	struct stat status;

	if (stat(path, &status) || statfs(path, &system) || !is_the_file(&status, &system, area))
		return -1;
	return open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);
}

static bool open_file(struct shm_backings *backings, const struct shm_area *area, bool writable,
		      struct shm_backing *backing)
{
	char link[64];

	backing->fd = find_descriptor(backings->last_fd, area, writable);
	backing->opened = backing->fd < 0;
	if (!backing->opened) {
		backings->last_fd = backing->fd;
		return true;
	}
	backing->fd = reopen(area->path, area, writable);
	/* A file with neither a name nor a descriptor opens only with privileges. */
	snprintf(link, sizeof(link), "/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR, area->start,
		 area->end);
	if (backing->fd < 0)
		backing->fd = reopen(link, area, writable);
	return backing->fd >= 0;
}

static struct shm_known_area *recall(struct shm_backings *backings, uint64_t lease)
{
	for (size_t i = 0; lease && i < SHM_KNOWN_AREAS; i++)
		if (backings->known[i].lease == lease)
			return &backings->known[i];
	return NULL;
}

int shm_backing_find(struct shm_backings *backings, uint64_t lease, const void *address,
		     size_t length, bool writable, struct shm_backing *backing)
{
	struct shm_known_area *known = recall(backings, lease);
	uintptr_t start = (uintptr_t)address;
	uint64_t now = weft_now();
	uint64_t began = weft_thread_time();

	if (!known && backings->busy_until > now + WEFT_SEARCH_ALLOWANCE)
		return -EAGAIN;
	if (!known) {
		known = &backings->known[backings->next_known++ % SHM_KNOWN_AREAS];
		known->lease = lease;
		known->found = shm_area_find(start, start + length, &known->area);
	}
	known->found = known->found && known->area.shared && (known->area.writable || !writable) &&
		       open_file(backings, &known->area, writable, backing);
	backing->offset = known->area.offset + (start - known->area.start);
	backing->inode = known->area.inode;
	backings->busy_until = weft_max(backings->busy_until, now) +
			       WEFT_SEARCH_PARTS * (weft_thread_time() - began);
	return known->found ? 0 : -ENOENT;
}
