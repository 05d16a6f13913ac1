/* Maps a peer's region, from the file that the peer sends when asked. */
#ifndef WEFT_SHM_MAPPING_H
#define WEFT_SHM_MAPPING_H

#include "shm/shm.h"
#include "shm/socket.h"

int shm_map(struct weft_link *base, const struct weft_descriptor *descriptor, size_t length,
	    uint64_t cookie);
void shm_unmap(const struct weft_mapping *mapping);
/* Takes the answer to shm_map. Returns false if it has brought no file that fits. */
bool shm_map_file(struct shm_link *link, const struct shm_delivery *delivery,
		  struct weft_mapping *mapping);

#endif
