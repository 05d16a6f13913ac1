/* Opens local memory to a peer's RDMA, and closes it again. */
#ifndef WEFT_VERBS_EXPOSE_H
#define WEFT_VERBS_EXPOSE_H

#include "verbs/link.h"

struct verbs_exposure {
	struct verbs_pin *pin;
	unsigned pin_flags;
};

int weft_verbs_expose(struct weft_link *link, void *address, size_t length, unsigned access,
		      uint64_t lease, struct weft_exposure **exposure,
		      struct weft_descriptor *descriptor);
void weft_verbs_conceal(struct weft_link *base, struct weft_exposure *exposure, bool idle);

/* Lets barred links do RDMA again, once every key that they should not use is dead. */
void weft_verbs_lift_bars(struct verbs_domain *domain);

#endif
