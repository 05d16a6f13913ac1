/* Opens and closes domains. */
#include "api/domain.h"

#include "api/atomic.h"
#include "api/av.h"
#include "api/cntr.h"
#include "api/cq.h"
#include "api/endpoint.h"
#include "api/eq.h"
#include "api/hints.h"
#include "api/info.h"
#include "api/mr.h"
#include "api/parent.h"
#include "api/shared_context.h"
#include "api/unsupported.h"
#include "api/work.h"
#include "core/runtime/dispatch.h"
#include "core/runtime/domain_life.h"
#include "fast/receive.h"

#include <stdlib.h>

/* FI_REG_MR, which libfabric 2 names only with a warning. */
#define REPORT_REGISTRATIONS (1ULL << 59)

static int domain_close(struct fid *fid)
{
	struct weft_domain_fid *domain = weft_domain_fid_of(fid);

	if (domain->core.inherited)
		return 0;
	if (domain->core.users)
		return -FI_EBUSY;
	weft_parent_remove(&domain->parent);
	weft_domain_destroy(&domain->core);
	weft_hash_destroy(&domain->work_index);
	if (domain->eq)
		weft_eq_release(domain->eq);
	atomic_fetch_sub(&domain->fabric->users, 1);
	free(domain);
	return 0;
}

static int domain_bind(struct fid *fid, struct fid *eq, uint64_t flags)
{
	struct weft_domain_fid *domain = weft_domain_fid_of(fid);

	if (eq->fclass != FI_CLASS_EQ || domain->eq)
		return -FI_EINVAL;
	weft_eq_hold(eq);
	domain->eq = eq;
	domain->reports_registrations = flags & REPORT_REGISTRATIONS;
	return 0;
}

static int domain_control(struct fid *fid, int command, void *argument)
{
	if (command == FI_QUEUE_WORK || command == FI_CANCEL_WORK || command == FI_FLUSH_WORK)
		return weft_work_control(fid, command, argument);
	return weft_mr_map_control(command, argument);
}

static struct fi_ops domain_fid_ops = WEFT_FID_OPS(domain_close, domain_bind, domain_control);

static struct fi_ops_domain domain_ops = {
	.size = sizeof(struct fi_ops_domain),
	.av_open = weft_av_open,
	.cq_open = weft_cq_open,
	.endpoint = weft_endpoint_open,
	.scalable_ep = weft_scalable_endpoint_open,
	.cntr_open = weft_cntr_open,
	.poll_open = weft_no_poll_open,
	.stx_ctx = weft_shared_tx_open,
	.srx_ctx = weft_shared_rx_open,
	.query_atomic = weft_query_atomic,
	.query_collective = weft_no_query_collective,
	.endpoint2 = weft_endpoint_open_with_flags,
};

int weft_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **fid,
		     void *context)
{
	int error = weft_info_check(info);
	struct weft_domain_fid *domain;
	struct fi_domain_attr attr;

	if (error)
		return error;
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	attr = weft_hints_read(info).domain_attr;
	domain->mr_mode = weft_mr_mode_bits(attr.mr_mode);
	domain->auth_key = weft_auth_key_digest(attr.auth_key, attr.auth_key_size, 0);
	domain->key_secret = (struct weft_secret){ { weft_random(), weft_random() } };
	weft_list_init(&domain->work);
	weft_hash_init(&domain->work_index);
	domain->core.virtual_addresses = domain->mr_mode & FI_MR_VIRT_ADDR;
	domain->core.fixed_pages = domain->mr_mode & FI_MR_ALLOCATED;
	domain->core.automatic = attr.data_progress == FI_PROGRESS_AUTO;
	domain->core.address_format = info->addr_format;
	domain->core.upcalls = weft_core_upcalls;
	domain->core.upcalls.take = WEFT_INLINE_PATHS ? weft_fast_take : NULL;
	error = weft_domain_init(&domain->core);
	if (error) {
		free(domain);
		return error;
	}
	domain->fabric = weft_container_of(fabric, struct weft_fabric, fid);
	atomic_fetch_add(&domain->fabric->users, 1);
	domain->fid = (struct fid_domain){ .fid = { FI_CLASS_DOMAIN, context, &domain_fid_ops },
					   .ops = &domain_ops,
					   .mr = &weft_mr_ops };
	weft_parent_add(&domain->parent, &domain->fid.fid);
	*fid = &domain->fid;
	return 0;
}
