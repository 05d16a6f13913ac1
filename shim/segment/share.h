/* Memory in files that the ranks of a host open through /proc, and map. */
#ifndef SHIM_SHARE_H
#define SHIM_SHARE_H

#include "base/base.h"

/*
 * The most files that the segments of one collective call lie in. A file for each rank would cost
 * every rank a mapping of every other; a single one would make all page faults queue for its lock.
 */
#define GEXI_SHARED_FILES 16

/* A part of a file, as one process tells another of it. */
struct gexi_share {
	uint64_t offset, size;
	uint64_t inode, file_size;
	int32_t process, file; /* the file is -1 if there is none */
};

/* A file of its own, which is committed as it is touched. Returns NULL, with errno, on failure. */
void *gexi_share_create(struct gexi_share *share, size_t size);

/*
 * Moves an untouched share into one file with some of the others, if it can, and returns its new
 * address. Each of `count` ranks calls this with the same table, in which it is at `index`.
 */
void *gexi_share_merge(struct gexi_share *share, void *address, const struct gexi_share *all,
		       gex_Rank_t count, gex_Rank_t index);

/* Fixes the file's size, which the provider needs before it maps the memory into a peer. */
void gexi_share_seal(const struct gexi_share *share);

/* Frees the pages, even if others still map them. */
void gexi_share_destroy(const struct gexi_share *share, void *address);

/* Another rank's share, or NULL. Shares of one file use one mapping. */
char *gexi_share_map(const struct gexi_share *share);

/* Does nothing to an address that gexi_share_map did not give. */
void gexi_share_unmap(const char *address);

#endif
