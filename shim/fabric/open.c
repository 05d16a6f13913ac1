/* Opens and closes the provider's objects, and registers memory. */
#include "fabric/fabric.h"
#include "fabric/library.h"

#include <rdma/fi_cm.h>
#include <stdlib.h>

#define QUEUE_SIZE 16384

struct gexi_fabric gexi_fabric;

static LIST_HEAD(, gexi_region) regions;

void gexi_fabric_check(ssize_t result, const char *call)
{
	if (result < 0)
		gexi_fatal(call, "%s (provider %s)", gexi_libfabric.strerror(-result),
			   gexi_fabric.info->fabric_attr->prov_name);
}

void gexi_fabric_open(char name[GEXI_NAME_LIMIT], bool is_smp)
{
	struct fi_cq_attr queue = { .format = FI_CQ_FORMAT_DATA, .size = QUEUE_SIZE };
	struct fi_av_attr vector = { .type = FI_AV_UNSPEC, .count = gasneti_nodes };
	struct gexi_fabric *self = &gexi_fabric;
	size_t length = GEXI_NAME_LIMIT;
	struct fid_ep *endpoint;
	bool is_weft;

	self->info = gexi_choose_provider(is_smp);
	is_weft = !strcmp(self->info->fabric_attr->prov_name, "weft");
	self->inject_size = self->info->tx_attr->inject_size;
	self->tag_mask =
		UINT64_MAX >> __builtin_clzll(self->info->ep_attr->mem_tag_format ?: UINT64_MAX);
	self->registers_local = self->info->domain_attr->mr_mode & FI_MR_LOCAL;
	self->addresses = gexi_allocate(gasneti_nodes, sizeof(fi_addr_t));
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		self->addresses[rank] = FI_ADDR_NOTAVAIL;
	gexi_fabric_check(gexi_libfabric.fabric(self->info->fabric_attr, &self->fabric, NULL),
			  "fi_fabric");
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
	fi_addr_t *address = &gexi_fabric.addresses[jobrank];
	int inserted;

	if (*address != FI_ADDR_NOTAVAIL)
		return;
	inserted = fi_av_insert(gexi_fabric.vector, name, 1, address, 0, NULL);
	gexi_fabric_check(inserted ? inserted : -FI_EADDRNOTAVAIL, "fi_av_insert");
}

bool gexi_fabric_has_lost(gex_Rank_t jobrank)
{
	int state;

	if (!gexi_fabric.weft || !gexi_fabric.endpoint ||
	    gexi_fabric.addresses[jobrank] == FI_ADDR_NOTAVAIL)
		return false;
	state = gexi_fabric.weft->peer_health(gexi_fabric.endpoint, gexi_fabric.addresses[jobrank]);
	return state && state != -FI_ESHUTDOWN;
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
