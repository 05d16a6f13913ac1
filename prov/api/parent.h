/* The fabric and the domain as the objects opened on them see them, and the list of both. */
#ifndef WEFT_API_PARENT_H
#define WEFT_API_PARENT_H

#include "base/secret.h"
#include "core/domain.h"

#include <rdma/fi_domain.h>

struct weft_parent {
	struct weft_list entry;
	struct fid *fid;
	unsigned fork_generation;
};

struct weft_fabric {
	struct fid_fabric fid;
	struct weft_parent parent;
	_Atomic unsigned users; /* open domains and event queues */
};

struct weft_domain_fid {
	struct fid_domain fid;
	struct weft_domain core;
	struct weft_parent parent;
	struct weft_fabric *fabric;
	struct fid *eq;
	bool reports_registrations; /* to `eq` */
	int mr_mode;                /* the bits that weft_mr_mode_bits keeps */
	uint64_t auth_key;          /* of its endpoints that have none of their own, as a digest */
	struct weft_secret key_secret; /* from which regions get their keys */
	uint64_t keys_drawn;
	unsigned keys_given;
	struct weft_list work; /* deferred */
	struct weft_hash work_index;
};

static inline struct weft_domain_fid *weft_domain_fid_of(struct fid *fid)
{
	return weft_container_of(fid, struct weft_domain_fid, fid.fid);
}

static inline struct weft_domain *weft_domain_of(struct fid_domain *domain)
{
	return &weft_domain_fid_of(&domain->fid)->core;
}

/* The version of the API with which the domain's fabric was opened. */
static inline uint32_t weft_api_version(struct fid *domain)
{
	return weft_domain_fid_of(domain)->fabric->fid.api_version;
}

/* The digest of an auth_key, or `otherwise` if there is none. */
uint64_t weft_auth_key_digest(const uint8_t *key, size_t size, uint64_t otherwise);

void weft_parent_add(struct weft_parent *parent, struct fid *fid);
void weft_parent_remove(struct weft_parent *parent);
/* The first fabric or domain of this process that is open and `suits`, or NULL. */
struct fid *weft_parent_find(size_t class, bool (*suits)(struct fid *fid, const void *argument),
			     const void *argument);

/* An object that is open keeps its domain from closing. Takes the lock of a domain of our own. */
void weft_domain_add_user(struct weft_domain *domain);
/* fi_close for such an object. `release` runs under the lock, and returns 0 or -FI_EBUSY. */
int weft_domain_close_user(struct weft_domain *domain, struct fid *fid,
			   int (*release)(struct fid *fid));

#endif
