/* The beginning and the end of a link. */
#ifndef WEFT_SHM_LINK_H
#define WEFT_SHM_LINK_H

#include "shm/shm.h"

/* Returns a link that can neither send nor receive yet, or NULL. */
struct shm_link *shm_link_create(struct shm_port *port, const struct weft_address *peer);
void shm_link_destroy(struct shm_link *link, uint32_t closure);
bool shm_link_part(struct weft_link *base, bool orderly);
/* Tells core and destroys the link: at once, or by a later call if the peer is at our memory. */
void shm_link_fail(struct shm_link *link, int error, const char *why);

/* Has the link failed once the peer's own datagrams have been read. `error` may be 0. */
void shm_link_postpone_error(struct shm_link *link, int error);

/* Puts the link among those that are polled. */
void shm_link_activate(struct shm_link *link);
void shm_link_deactivate(struct shm_link *link);
/* Tells core, once, that each end has the other's ring. Returns whether it did. */
bool shm_link_establish(struct shm_link *link);

/* Words for a peer's shortage, given its errno. */
const char *shm_link_explain(uint64_t cause, const char *otherwise);

#endif
