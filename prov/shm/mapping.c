/* Asks for the file behind an exposure, and checks what comes. */
#include "shm/mapping.h"

#include "shm/datagram.h"

#include <rdma/fi_errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

int shm_map(struct weft_link *base, const struct weft_descriptor *descriptor, size_t length,
	    uint64_t cookie)
{
	if (descriptor->words[SHM_SLOT] >= SHM_EXPOSURES)
		return -FI_EINVAL;
	return shm_mail_send(shm_link_of(base), &(struct shm_letter){ .type = SHM_MAP,
								      .descriptor = *descriptor,
								      .length = length,
								      .cookie = cookie });
}

void shm_unmap(const struct weft_mapping *mapping)
{
	munmap(mapping->base, mapping->size);
}

bool shm_map_file(struct shm_link *link, const struct shm_delivery *delivery,
		  struct weft_mapping *mapping)
{
	const struct shm_letter *letter = &delivery->letter;
	uint64_t slot = letter->descriptor.words[SHM_SLOT];
	struct stat status;
	size_t lead;

	/* Past the end of the file, a load would raise SIGBUS. */
	if (delivery->fd_count != 1 || slot >= SHM_EXPOSURES || fstat(delivery->fds[0], &status) ||
	    status.st_ino != letter->file_inode || status.st_blksize <= 0 ||
	    !weft_range_fits(letter->file_offset, letter->length, status.st_size))
		return false;
	/* On hugetlbfs a block is a huge page. */
	lead = letter->file_offset % status.st_blksize;
	mapping->size = weft_align_up(lead + letter->length, status.st_blksize);
	mapping->base = mmap(NULL, mapping->size, PROT_READ | (letter->writable ? PROT_WRITE : 0),
			     MAP_SHARED, delivery->fds[0], (off_t)(letter->file_offset - lead));
	mapping->pointer = (char *)mapping->base + lead;
	mapping->length = letter->length;
	mapping->live = &link->home->live[slot];
	mapping->generation = letter->descriptor.words[SHM_GENERATION];
	mapping->in_use = &link->device->home->mapping_in_use;
	return mapping->base != MAP_FAILED;
}
