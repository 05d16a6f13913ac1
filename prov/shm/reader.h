/* The receiving half of links: polling the busy ones, and parking the quiet. */
#ifndef WEFT_SHM_READER_H
#define WEFT_SHM_READER_H

#include "shm/shm.h"

unsigned shm_progress(struct weft_device *base, bool background);

/* Delivers what is in the link's ring, then fails the link: as the peer closed it, if it did. */
void shm_reader_finish(struct shm_link *link, int error, const char *why);

#endif
