/* The domain object. */
#ifndef WEFT_API_DOMAIN_H
#define WEFT_API_DOMAIN_H

#include "core/domain.h"

#include <rdma/fi_domain.h>

struct weft_domain_fid {
	struct fid_domain fid;
	struct weft_domain core;
	struct weft_fabric *fabric;
	struct fid *eq;
	bool reports_registrations; /* to `eq` */
	int mr_mode;                /* FI_MR_VIRT_ADDR, FI_MR_PROV_KEY */
	uint64_t last_key;
	struct weft_list work; /* deferred */
};

static inline struct weft_domain_fid *weft_domain_fid_of(struct fid *fid)
{
	return weft_container_of(fid, struct weft_domain_fid, fid.fid);
}

static inline struct weft_domain *weft_domain_of(struct fid_domain *domain)
{
	return &weft_domain_fid_of(&domain->fid)->core;
}

/* An object that is open keeps its domain from closing. */
static inline void weft_domain_add_user(struct weft_domain *domain)
{
	struct weft_seat *seat = weft_lock_enter(&domain->lock);

	domain->users++;
	weft_lock_leave(&domain->lock, seat);
}

/* NULL if `fid` is another provider's. */
const struct weft_domain_fid *weft_domain_recognise(struct fid_domain *fid);
int weft_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **fid,
		     void *context);

#endif
