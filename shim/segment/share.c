/* Memory in files that the ranks of a host open through /proc, and map. */
#include "segment/share.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Shares start on a huge page. */
#define ALIGNMENT ((uint64_t)2 << 20)

struct mapping {
	LIST_ENTRY(mapping) link;
	uint64_t inode, size;
	char *address;
	size_t users;
};

static LIST_HEAD(, mapping) mappings;

static void *map_file(int file, uint64_t offset, uint64_t size)
{
	void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);

	return address == MAP_FAILED ? NULL : address;
}

/* The inode tells the owner's file from that of a process with its number in another namespace. */
static int open_file(const struct gexi_share *share)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", share->process, share->file);
	if (share->file < 0 || stat(path, &status) || !S_ISREG(status.st_mode) ||
	    status.st_ino != share->inode)
		return -1;
	return open(path, O_RDWR | O_CLOEXEC);
}

/* Going past the limit raises a signal. */
static bool may_have_size(uint64_t size)
{
	struct rlimit limit;

	errno = EFBIG;
	return getrlimit(RLIMIT_FSIZE, &limit) || size <= limit.rlim_cur;
}

void *gexi_share_create(struct gexi_share *share, size_t size)
{
	int file = memfd_create("gasnet-segment", MFD_CLOEXEC | MFD_ALLOW_SEALING), error;
	struct stat status;
	void *address;

	if (file < 0)
		return NULL;
	if (fstat(file, &status) || !may_have_size(size) || ftruncate(file, size) ||
	    !(address = map_file(file, 0, size))) {
		error = errno;
		close(file);
		errno = error;
		return NULL;
	}
	*share = (struct gexi_share){ .size = size,
				      .inode = status.st_ino,
				      .file_size = size,
				      .process = getpid(),
				      .file = file };
	return address;
}

/* Each member gives the file its final size, so none has to wait for the one that made it. */
void *gexi_share_merge(struct gexi_share *share, void *address, const struct gexi_share *all,
		       gex_Rank_t count, gex_Rank_t index)
{
	struct gexi_share merged = *share;
	void *moved;

	merged.file_size = 0;
	for (gex_Rank_t member = index % GEXI_SHARED_FILES; member < count;
	     member += GEXI_SHARED_FILES) {
		uint64_t offset = (merged.file_size + ALIGNMENT - 1) & -ALIGNMENT;

		if (member == index)
			merged.offset = offset;
		merged.file_size = offset + all[member].size;
	}
	merged.inode = all[index % GEXI_SHARED_FILES].inode;
	merged.file = open_file(&all[index % GEXI_SHARED_FILES]);
	if (merged.file < 0)
		return address;
	if (!may_have_size(merged.file_size) || ftruncate(merged.file, merged.file_size) ||
	    !(moved = map_file(merged.file, merged.offset, merged.size))) {
		close(merged.file);
		return address;
	}
	munmap(address, share->size);
	/* The others look for the file under the number that they were told. */
	dup3(merged.file, share->file, O_CLOEXEC);
	close(merged.file);
	merged.file = share->file;
	*share = merged;
	return moved;
}

void gexi_share_seal(const struct gexi_share *share)
{
	if (share->file >= 0)
		fcntl(share->file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
}

void gexi_share_destroy(const struct gexi_share *share, void *address)
{
	if (share->file < 0)
		return;
	fallocate(share->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, share->offset,
		  share->size);
	munmap(address, share->size);
	close(share->file);
}

static struct mapping *add_mapping(const struct gexi_share *share)
{
	int file = open_file(share);
	char *address = file < 0 ? NULL : map_file(file, 0, share->file_size);
	struct mapping *mapping;

	if (file >= 0)
		close(file);
	if (!address)
		return NULL;
	mapping = gexi_allocate(1, sizeof(*mapping));
	*mapping = (struct mapping){ .inode = share->inode,
				     .size = share->file_size,
				     .address = address };
	LIST_INSERT_HEAD(&mappings, mapping, link);
	return mapping;
}

char *gexi_share_map(const struct gexi_share *share)
{
	struct mapping *mapping = LIST_FIRST(&mappings);

	while (mapping && (mapping->inode != share->inode || mapping->size != share->file_size))
		mapping = LIST_NEXT(mapping, link);
	if (!mapping && !(mapping = add_mapping(share)))
		return NULL;
	mapping->users++;
	return mapping->address + share->offset;
}

void gexi_share_unmap(const char *address)
{
	struct mapping *mapping = address ? LIST_FIRST(&mappings) : NULL;

	while (mapping && (uintptr_t)address - (uintptr_t)mapping->address >= mapping->size)
		mapping = LIST_NEXT(mapping, link);
	if (!mapping || --mapping->users)
		return;
	munmap(mapping->address, mapping->size);
	LIST_REMOVE(mapping, link);
	free(mapping);
}
