/* The sending half of a link: room in the ring, its growth, and getting the reader's attention. */
#ifndef WEFT_SHM_WRITER_H
#define WEFT_SHM_WRITER_H

#include "shm/shm.h"

/* For a link that cannot send yet. */
void shm_writer_init(struct shm_link *link);
void shm_writer_open(struct shm_link *link, struct shm_channel *channel);
void shm_writer_close(struct shm_link *link, uint32_t closure);

void *shm_reserve(struct weft_link *base, size_t length);
void shm_widen(struct weft_link *base, size_t length);
void shm_commit(struct weft_link *base, uint16_t kind, size_t length, unsigned flags);
void shm_write(struct weft_link *base, void *to, const void *from, size_t length);

/* Wakes the peer's service thread if it is armed for one of `flags`. */
void shm_wake(struct shm_link *link, unsigned flags);
/* Has the reader wake us when it makes room, if the link has lately had none. */
void shm_writer_await_room(struct shm_link *link);

#endif
