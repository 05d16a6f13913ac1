/*
 * Chooses between the ring and cross-memory attach. Two copies through the ring beat one system
 * call while they overlap, so they go further if the reader is polling and has nothing else to
 * read.
 */
#ifndef WEFT_SHM_CHOICE_H
#define WEFT_SHM_CHOICE_H

#include "shm/shm.h"

size_t shm_choose_packet_size(struct weft_link *base, size_t length, bool busy);
bool shm_prefers_packets(struct weft_link *base, size_t length, bool busy);

#endif
