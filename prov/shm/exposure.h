/* Memory that a peer may touch by itself, and making sure that it has stopped. */
#ifndef WEFT_SHM_EXPOSURE_H
#define WEFT_SHM_EXPOSURE_H

#include "shm/shm.h"

struct weft_exposure {
	struct weft_list entry; /* while spare */
	struct shm_link *link;  /* NULL while spare */
	char *address;
	size_t length;
	unsigned access;
	uint64_t lease;
	uint32_t slot;
	uint64_t generation;
	bool shared; /* the peer may have mapped it */
};

int shm_expose(struct weft_link *base, void *address, size_t length, unsigned access,
	       uint64_t lease, struct weft_exposure **exposure, struct weft_descriptor *descriptor);
void shm_conceal(struct weft_link *base, struct weft_exposure *exposure, bool idle);
/* The link's own exposure that the peer names, or NULL. */
struct weft_exposure *shm_exposure_find(const struct shm_link *link, uint64_t slot,
					uint64_t generation);
void shm_exposures_destroy(struct shm_device *device);

/* Waits for the end of the access that the peer may have begun before our last store. */
void shm_wait_out_access(struct shm_link *link);

/* Maps a new guard page in place of the old one. */
void shm_guard_renew(struct shm_device *device);

#endif
