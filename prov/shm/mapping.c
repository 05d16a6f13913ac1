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
	return shm_datagram_send(shm_link_of(base),
				 &(struct shm_datagram){ .type = SHM_MAP,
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
	const struct shm_datagram *datagram = &delivery->datagram;
	uint64_t slot = datagram->descriptor.words[SHM_SLOT];
	struct stat status;
	size_t lead;

	/* Past the end of the file, a load would raise SIGBUS. */
	if (delivery->fd_count != 1 || slot >= SHM_EXPOSURES || fstat(delivery->fds[0], &status) ||
	    status.st_ino != datagram->file_inode || status.st_blksize <= 0 ||
	    !weft_range_fits(datagram->file_offset, datagram->length, status.st_size))
		return false;
	/* On hugetlbfs a block is a huge page. */
	lead = datagram->file_offset % status.st_blksize;
	mapping->size = weft_align_up(lead + datagram->length, status.st_blksize);
	mapping->base = mmap(NULL, mapping->size, PROT_READ | (datagram->writable ? PROT_WRITE : 0),
			     MAP_SHARED, delivery->fds[0], (off_t)(datagram->file_offset - lead));
	mapping->pointer = (char *)mapping->base + lead;
	mapping->length = datagram->length;
	mapping->live = &link->control->live[slot];
	mapping->generation = datagram->descriptor.words[SHM_GENERATION];
	mapping->in_use = &link->device->control->mapping_in_use;
	return mapping->base != MAP_FAILED;
}
