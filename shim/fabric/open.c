/* Chooses a provider, opens and closes its objects, and registers memory. */
#include "fabric/fabric.h"

#include <rdma/fi_cm.h>
#include <stdlib.h>

#define QUEUE_SIZE 16384

struct gexi_fabric gexi_fabric;

static LIST_HEAD(, gexi_region) regions;

/* libfabric reads its search path once, and MPI may make it do so before GASNet starts. */
__attribute__((constructor)) static void point_to_provider(void)
{
	const char *chosen = getenv("FI_PROVIDER");

	if (!chosen || !*chosen || strcasestr(chosen, "weft"))
		setenv("FI_PROVIDER_PATH", WEFT_PROVIDER_DIRECTORY, 0);
}

void gexi_fabric_check(ssize_t result, const char *call)
{
	if (result < 0)
		gexi_fatal(call, "%s (provider %s)", fi_strerror(-result),
			   gexi_fabric.info->fabric_attr->prov_name);
}

static struct fi_info *find(const char *provider, uint64_t extra_capabilities)
{
	struct fi_info *hints = fi_allocinfo(), *found = NULL;

	if (!hints)
		gexi_fatal("fi_allocinfo", "out of memory");
	hints->caps = FI_MSG | FI_TAGGED | FI_RMA | extra_capabilities;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
	hints->fabric_attr->prov_name = provider ? strdup(provider) : NULL;
	if (fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &found))
		found = NULL;
	fi_freeinfo(hints);
	return found;
}

static struct fi_info *choose_provider(void)
{
	const char *chosen = getenv("FI_PROVIDER");
	struct fi_info *info = find("weft", FI_MULTI_RECV | FI_ATOMIC), *with_atomics;

	if (info)
		return info;
	/* Some providers release a multi-receive buffer too early, so only weft is given any. */
	info = find(NULL, 0);
	if (!info)
		gexi_fatal(
			"gex_Client_Init",
			"no provider offers messages and RMA (FI_PROVIDER=%s, FI_PROVIDER_PATH=%s)",
			chosen ? chosen : "", getenv("FI_PROVIDER_PATH") ?: "");
	if (!chosen && !gasneti_mynode)
		gexi_refuse(0, "gex_Client_Init", "weft is not in FI_PROVIDER_PATH=%s; using %s",
			    getenv("FI_PROVIDER_PATH") ?: "", info->fabric_attr->prov_name);

	/* Atomics are not worth a slower stack of providers: messages can stand in for them. */
	with_atomics = find(info->fabric_attr->prov_name, FI_ATOMIC);
	if (with_atomics &&
	    !strcmp(with_atomics->fabric_attr->prov_name, info->fabric_attr->prov_name)) {
		fi_freeinfo(info);
		return with_atomics;
	}
	fi_freeinfo(with_atomics);
	return info;
}

void gexi_fabric_open(char name[GEXI_NAME_LIMIT])
{
	struct fi_cq_attr queue = { .format = FI_CQ_FORMAT_DATA, .size = QUEUE_SIZE };
	struct fi_av_attr vector = { .type = FI_AV_UNSPEC, .count = gasneti_nodes };
	struct gexi_fabric *self = &gexi_fabric;
	size_t length = GEXI_NAME_LIMIT;
	struct fid_ep *endpoint;
	bool is_weft;

	self->info = choose_provider();
	is_weft = !strcmp(self->info->fabric_attr->prov_name, "weft");
	self->inject_size = self->info->tx_attr->inject_size;
	self->tag_mask =
		UINT64_MAX >> __builtin_clzll(self->info->ep_attr->mem_tag_format ?: UINT64_MAX);
	self->registers_local = self->info->domain_attr->mr_mode & FI_MR_LOCAL;
	self->addresses = gexi_allocate(gasneti_nodes, sizeof(fi_addr_t));
	gexi_fabric_check(fi_fabric(self->info->fabric_attr, &self->fabric, NULL), "fi_fabric");
	gexi_fabric_check(fi_domain(self->fabric, self->info, &self->domain, NULL), "fi_domain");
	gexi_fabric_check(fi_cq_open(self->domain, &queue, &self->queue, NULL), "fi_cq_open");
	gexi_fabric_check(fi_av_open(self->domain, &vector, &self->vector, NULL), "fi_av_open");
	gexi_fabric_check(fi_endpoint(self->domain, self->info, &endpoint, NULL), "fi_endpoint");
	gexi_fabric_check(fi_ep_bind(endpoint, &self->queue->fid, FI_TRANSMIT | FI_RECV),
			  "fi_ep_bind");
	gexi_fabric_check(fi_ep_bind(endpoint, &self->vector->fid, 0), "fi_ep_bind");
	if (is_weft)
		gexi_fabric_check(fi_setopt(&endpoint->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV,
					    &(size_t){ GEXI_MAX_MESSAGE }, sizeof(size_t)),
				  "fi_setopt");
	gexi_fabric_check(fi_enable(endpoint), "fi_enable");
	gexi_fabric_check(fi_getname(&endpoint->fid, name, &length), "fi_getname");
	if (is_weft)
		gexi_fabric_check(
			fi_open_ops(&endpoint->fid, FI_WEFT_OPS_1, 0, (void **)&self->weft, NULL),
			"fi_open_ops");
	self->endpoint = endpoint;
}

void gexi_fabric_add_peer(gex_Rank_t jobrank, const char name[GEXI_NAME_LIMIT])
{
	int inserted =
		fi_av_insert(gexi_fabric.vector, name, 1, &gexi_fabric.addresses[jobrank], 0, NULL);

	gexi_fabric_check(inserted ? inserted : -FI_EADDRNOTAVAIL, "fi_av_insert");
}

void gexi_fabric_close(void)
{
	if (!gexi_fabric.endpoint)
		return;
	fi_close(&gexi_fabric.endpoint->fid);
	gexi_fabric.endpoint = NULL;
	gexi_fabric.inject_size = 0;
	while (!LIST_EMPTY(&regions))
		gexi_region_close(LIST_FIRST(&regions));
	fi_close(&gexi_fabric.vector->fid);
	fi_close(&gexi_fabric.queue->fid);
	fi_close(&gexi_fabric.domain->fid);
	fi_close(&gexi_fabric.fabric->fid);
}

int gexi_region_open(struct gexi_region *region, const void *address, size_t size, bool remote)
{
	static uint32_t next_key;
	uint64_t access = FI_SEND | FI_RECV | FI_READ | FI_WRITE |
			  (remote ? FI_REMOTE_READ | FI_REMOTE_WRITE : 0);
	int error;

	do
		error = fi_mr_reg(gexi_fabric.domain, address, size, access, 0, next_key++, 0,
				  &region->mr, NULL);
	while (error == -FI_ENOKEY);
	/* Read-only memory can be pinned only as a source. */
	if (error && !remote)
		error = fi_mr_reg(gexi_fabric.domain, address, size, FI_SEND | FI_WRITE, 0,
				  next_key++, 0, &region->mr, NULL);
	if (error) {
		region->mr = NULL;
		return error;
	}
	LIST_INSERT_HEAD(&regions, region, open);
	if (gexi_fabric.info->domain_attr->mr_mode & FI_MR_ENDPOINT) {
		gexi_fabric_check(fi_mr_bind(region->mr, &gexi_fabric.endpoint->fid, 0),
				  "fi_mr_bind");
		gexi_fabric_check(fi_mr_enable(region->mr), "fi_mr_enable");
	}
	return 0;
}

void *gexi_region_open_local(struct gexi_region *region, const void *address, size_t size)
{
	if (!gexi_fabric.registers_local || !size)
		return NULL;
	gexi_fabric_check(gexi_region_open(region, address, size, false), "fi_mr_reg");
	return region->mr ? fi_mr_desc(region->mr) : NULL;
}

void gexi_region_close(struct gexi_region *region)
{
	if (!region->mr)
		return;
	fi_close(&region->mr->fid);
	region->mr = NULL;
	LIST_REMOVE(region, open);
}
