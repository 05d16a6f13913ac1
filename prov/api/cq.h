/* Completion queue objects. */
#ifndef WEFT_API_CQ_H
#define WEFT_API_CQ_H

#include "core/completion/cq.h"

#include <rdma/fi_domain.h>

int weft_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **fid,
		 void *context);
int weft_cq_trywait(struct fid *fid);

/* Both need the lock. A queue that is bound refuses to close. */
int weft_cq_bind(struct weft_cq **slot, struct fid *fid, const struct weft_domain *domain);
void weft_cq_unbind(struct weft_cq **slot);

#endif
