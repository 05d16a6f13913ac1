/* RDMA reads and writes between any local memory and memory that a peer has exposed. */
#ifndef WEFT_VERBS_COPY_H
#define WEFT_VERBS_COPY_H

#include "verbs/link.h"

int weft_verbs_copy(struct weft_link *base, struct weft_copy *copy);

/* Posts as much of the link's queued copies as there is room for. */
void weft_verbs_advance_copies(struct verbs_link *link);

#endif
