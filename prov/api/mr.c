/* Registration, which only enters a range in a table. */
#include "api/mr.h"

#include "api/cntr.h"
#include "api/eq.h"
#include "api/parent.h"
#include "api/unsupported.h"
#include "base/log.h"
#include "core/rma/grant.h"
#include "core/rma/import.h"
#include "core/runtime/closing.h"

#include <stdlib.h>

#define REGISTER_FLAGS (FI_RMA_EVENT | FI_HMEM_HOST_ALLOC)

struct mr {
	struct fid_mr fid;
	struct weft_domain *domain;
	struct weft_region region;
};

static struct mr *mr_of(struct fid *fid)
{
	return weft_container_of(fid, struct mr, fid.fid);
}

static int release_mr(struct fid *fid)
{
	weft_cntr_unbind(&mr_of(fid)->region.counter);
	free(mr_of(fid));
	return 0;
}

/* The first half of a close, and all of it if no peer is at the region. */
static int withdraw(struct fid *fid)
{
	struct mr *mr = mr_of(fid);

	weft_region_remove(mr->domain, &mr->region);
	weft_grant_revoke_region(&mr->region);
	return weft_list_empty(&mr->region.grants) ? release_mr(fid) : -FI_EBUSY;
}

static int mr_close(struct fid *fid)
{
	struct weft_domain *domain = mr_of(fid)->domain;

	if (!weft_domain_close_user(domain, fid, withdraw))
		return 0;
	weft_close_grants(domain, &mr_of(fid)->region);
	return weft_domain_close_user(domain, fid, release_mr);
}

static int mr_bind(struct fid *fid, struct fid *bound, uint64_t flags)
{
	struct mr *mr = mr_of(fid);
	struct weft_bias *bias;
	int error;

	/* A region is valid on every endpoint of its domain. */
	if (bound->fclass == FI_CLASS_EP || bound->fclass == FI_CLASS_SEP)
		return 0;
	if (bound->fclass != FI_CLASS_CNTR || (flags & ~FI_REMOTE_WRITE))
		return -FI_EINVAL;
	if (!weft_domain_enter(mr->domain, &bias))
		return WEFT_INHERITED;
	error = weft_cntr_bind(&mr->region.counter, (struct fid_cntr *)bound, mr->domain);
	/* Peers that reach the region by themselves must learn to tell us. */
	weft_grant_revoke_region(&mr->region);
	weft_lock_leave(&mr->domain->lock, bias);
	weft_close_grants(mr->domain, &mr->region);
	return error;
}

/* Peers lose their imports of the old pages, and ask anew. */
static int refresh(struct mr *mr)
{
	struct weft_bias *bias;

	if (!weft_domain_enter(mr->domain, &bias))
		return WEFT_INHERITED;
	/* A region that is not wholly mapped is neither shared nor pinned. */
	mr->region.lease = ++mr->domain->last_id;
	mr->region.wholly_mapped = false;
	weft_grant_revoke_region(&mr->region);
	weft_lock_leave(&mr->domain->lock, bias);
	weft_close_grants(mr->domain, &mr->region);
	bias = weft_lock_enter(&mr->domain->lock);
	/* What was granted meanwhile was granted as for a region with holes. */
	weft_grant_revoke_region(&mr->region);
	mr->region.lease = 0;
	weft_lock_leave(&mr->domain->lock, bias);
	return 0;
}

static int get_raw_key(const struct mr *mr, const struct fi_mr_raw_attr *raw)
{
	size_t room = *raw->key_size;

	*raw->key_size = sizeof(mr->region.key);
	if (room < sizeof(mr->region.key))
		return -FI_ETOOSMALL;
	memcpy(raw->raw_key, &mr->region.key, sizeof(mr->region.key));
	*raw->base_addr = mr->region.extent.start;
	return 0;
}

static int mr_control(struct fid *fid, int command, void *argument)
{
	switch (command) {
	case FI_GET_RAW_MR:
		return get_raw_key(mr_of(fid), argument);
	case FI_REFRESH:
		return refresh(mr_of(fid));
	case FI_ENABLE:
		return 0;
	default:
		return -FI_ENOSYS;
	}
}

int weft_mr_map_control(int command, void *argument)
{
	struct fi_mr_map_raw *map = argument;

	if (command != FI_MAP_RAW_MR)
		return command == FI_UNMAP_KEY ? 0 : -FI_ENOSYS;
	if (map->key_size != sizeof(*map->key))
		return -FI_EINVAL;
	memcpy(map->key, map->raw_key, sizeof(*map->key));
	return 0;
}

static struct fi_ops mr_fid_ops = WEFT_FID_OPS(mr_close, mr_bind, mr_control);

/* One client of a service cannot guess another's key. Successive keys share no slot of a peer's. */
static uint64_t draw_key(struct weft_domain_fid *domain)
{
	unsigned slot = domain->keys_given++ % WEFT_RECENT_IMPORTS;
	uint64_t key;

	do {
		domain->keys_drawn++;
		key = weft_keyed_hash(domain->key_secret, &domain->keys_drawn,
				      sizeof(domain->keys_drawn));
	} while (weft_import_slot(key) != slot || key == FI_KEY_NOTAVAIL ||
		 weft_region_find(&domain->core, key));
	return key;
}

static int mr_reg(struct fid *fid, const void *buffer, size_t length, uint64_t access,
		  uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
		  void *context)
{
	struct weft_domain_fid *domain = weft_domain_fid_of(fid);
	uintptr_t base = (uintptr_t)buffer;
	struct weft_bias *bias;
	struct mr *mr;
	int error;

	if (domain->core.inherited)
		return WEFT_INHERITED;
	if (flags & ~REGISTER_FLAGS)
		return -FI_EBADFLAGS;
	if (offset || length > UINTPTR_MAX - base) {
		weft_warn("a region needs offset 0 and must end within the address space");
		return -FI_EINVAL;
	}
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return -FI_ENOMEM;
	mr->domain = &domain->core;
	mr->region.base = base;
	mr->region.extent =
		(struct weft_extent){ domain->core.virtual_addresses ? base : 0, length };
	mr->region.access = (access & FI_REMOTE_READ ? WEFT_ACCESS_READ : 0) |
			    (access & FI_REMOTE_WRITE ? WEFT_ACCESS_WRITE : 0);

	bias = weft_lock_enter(&domain->core.lock);
	mr->region.key = domain->mr_mode & FI_MR_PROV_KEY ? draw_key(domain) : key;
	error = weft_region_add(&domain->core, &mr->region);
	domain->core.users += !error;
	weft_lock_leave(&domain->core.lock, bias);
	if (error) {
		free(mr);
		return error;
	}
	mr->fid = (struct fid_mr){ { FI_CLASS_MR, context, &mr_fid_ops }, mr, mr->region.key };
	*result = &mr->fid;
	if (domain->reports_registrations)
		error = weft_eq_post(domain->eq, FI_MR_COMPLETE, &mr->fid.fid, context, 0);
	if (error)
		mr_close(&mr->fid.fid);
	return error;
}

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count, uint64_t access,
		   uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **mr, void *context)
{
	if (count > 1) {
		weft_warn("a region has one part (mr_iov_limit), not %zu", count);
		return -FI_EINVAL;
	}
	return mr_reg(fid, count ? iov->iov_base : NULL, count ? iov->iov_len : 0, access, offset,
		      key, flags, mr, context);
}

/* `iface` is not read: fi_mr(3) has it ignored without FI_HMEM. */
static int mr_regattr(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
		      struct fid_mr **mr)
{
	if (flags & ~REGISTER_FLAGS)
		return -FI_EBADFLAGS;
	if (FI_VERSION_GE(weft_api_version(fid), FI_VERSION(1, 5)) && attr->auth_key_size) {
		weft_warn("a region cannot be limited to an authorization key");
		return -FI_EINVAL;
	}
	return mr_regv(fid, attr->mr_iov, attr->iov_count, attr->access, attr->offset,
		       attr->requested_key, flags, mr, attr->context);
}

struct fi_ops_mr weft_mr_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = mr_reg,
	.regv = mr_regv,
	.regattr = mr_regattr,
};
