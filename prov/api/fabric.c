/* The provider's entry point, and the fabric object. */
#include "api/cntr.h"
#include "api/cq.h"
#include "api/domain.h"
#include "api/eq.h"
#include "api/info.h"
#include "api/named_av.h"
#include "api/parent.h"
#include "api/stand_in.h"
#include "api/unsupported.h"
#include "base/fork.h"
#include "base/log.h"
#include "core/runtime/domain_life.h"
#include "core/transports.h"

#include <stdlib.h>
#include <string.h>

#define PROVIDER_VERSION FI_VERSION(0, 2)

static bool settings_are_valid;

static int fabric_close(struct fid *fid)
{
	struct weft_fabric *fabric = weft_container_of(fid, struct weft_fabric, fid.fid);

	if (fabric->parent.fork_generation != weft_fork_generation())
		return 0;
	if (fabric->users)
		return -FI_EBUSY;
	weft_parent_remove(&fabric->parent);
	free(fabric);
	return 0;
}

static int trywait(struct fid *fid)
{
	switch (fid->fclass) {
	case FI_CLASS_EQ:
		return weft_eq_trywait(fid);
	case FI_CLASS_CQ:
		return weft_cq_trywait(fid);
	case FI_CLASS_CNTR:
		return weft_cntr_trywait(fid);
	default:
		return -FI_EINVAL;
	}
}

static int fabric_trywait(struct fid_fabric *fabric weft_unused, struct fid **fids, int count)
{
	int error = 0;

	for (int i = 0; i < count && !error; i++)
		error = trywait(fids[i]);
	return error;
}

static struct fi_ops fabric_fid_ops = WEFT_FID_OPS(fabric_close, weft_no_bind, weft_no_control);

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(fabric_ops),
	.domain = weft_domain_open,
	.passive_ep = weft_no_passive_ep,
	.eq_open = weft_eq_open,
	.wait_open = weft_no_wait_open,
	.trywait = fabric_trywait,
};

static int provider_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fid, void *context)
{
	struct weft_fabric *fabric;

	if (!settings_are_valid || strcmp(attr->name, weft_provider.name) != 0)
		return -FI_ENODATA;
	fabric = calloc(1, sizeof(*fabric));
	if (!fabric)
		return -FI_ENOMEM;
	fabric->fid.fid = (struct fid){ FI_CLASS_FABRIC, context, &fabric_fid_ops };
	fabric->fid.ops = &fabric_ops;
	weft_parent_add(&fabric->parent, &fabric->fid.fid);
	*fid = &fabric->fid;
	return 0;
}

static int provider_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
			    const struct fi_info *hints, struct fi_info **info)
{
	return settings_are_valid ? weft_getinfo(version, node, service, flags, hints, info)
				  : -FI_ENODATA;
}

/* libfabric unloads the library next, so no thread may be left in it. */
static void provider_cleanup(void)
{
	weft_named_avs_stop();
	weft_domains_stop();
}

__attribute__((visibility("default"))) struct fi_provider *fi_prov_ini(void);

/* Runs in every process that uses libfabric, whichever provider it wants: open nothing here. */
struct fi_provider *fi_prov_ini(void)
{
	weft_provider.version = PROVIDER_VERSION;
	/* Callers may ask for the runtime's own version, and whatever is unknown gets refused. */
	weft_provider.fi_version = fi_version();
	weft_provider.getinfo = provider_getinfo;
	weft_provider.fabric = provider_fabric;
	weft_provider.cleanup = provider_cleanup;
	settings_are_valid = weft_transports_load();
	settings_are_valid &= weft_stand_in_if_asked();
	return &weft_provider;
}
