/* Counter objects. */
#ifndef WEFT_API_CNTR_H
#define WEFT_API_CNTR_H

#include "core/completion/counter.h"

#include <rdma/fi_domain.h>

int weft_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **fid,
		   void *context);
int weft_cntr_trywait(struct fid *fid);
/* NULL unless `fid` is a counter of the domain. */
struct weft_counter *weft_cntr_core(const struct fid_cntr *fid, const struct weft_domain *domain);

/* Both need the lock. A counter that is bound refuses to close. */
int weft_cntr_bind(struct weft_counter **slot, struct fid_cntr *fid,
		   const struct weft_domain *domain);
void weft_cntr_unbind(struct weft_counter **slot);

#endif
