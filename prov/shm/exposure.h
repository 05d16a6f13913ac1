/* Memory that a peer may touch by itself, and making sure that it has stopped. */
#ifndef WEFT_SHM_EXPOSURE_H
#define WEFT_SHM_EXPOSURE_H

#include "shm/shm.h"

struct weft_exposure {
	struct weft_list entry; /* on its link, or among the spare */
	struct shm_link *link;  /* NULL while spare */
	char *address;
	size_t length;
	unsigned access;
	uint64_t lease;
	uint32_t slot;
	uint64_t generation;
	bool shared; /* the peer may have mapped it */
	struct shm_quiescence quiescence;
};

int shm_expose(struct weft_link *base, void *address, size_t length, unsigned access,
	       uint64_t lease, struct weft_exposure **exposure, struct weft_descriptor *descriptor);
bool shm_bar(struct weft_link *base, struct weft_exposure *exposure);
/* The same for all of the link's exposures, and for the copies that the peer helps with. */
bool shm_bar_all(struct shm_link *link);
void shm_conceal(struct weft_link *base, struct weft_exposure *exposure, bool idle);
/* The link's own exposure that the peer names, or NULL. */
struct weft_exposure *shm_exposure_find(const struct shm_link *link, uint64_t slot,
					uint64_t generation);
void shm_exposures_destroy(struct shm_device *device);

/* Whether the peer has died, and its last threads have had time to finish their copies. */
bool shm_peer_is_gone(struct shm_link *link);

/* Maps a new guard page in place of the old one. */
void shm_guard_renew(struct shm_device *device);

#endif
