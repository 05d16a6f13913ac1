/* Finds weft, and opens an endpoint on it. */
#include "endpoint.h"

#include <rdma/fi_cm.h>
#include <string.h>

struct fi_info *endpoint_find(void)
{
	struct fi_info *hints = fi_allocinfo(), *info = NULL;

	if (!hints)
		return NULL;
	hints->caps = FI_MSG | FI_RMA | FI_ATOMIC;
	hints->domain_attr->mr_mode = FI_MR_ALLOCATED;
	hints->fabric_attr->prov_name = strdup("weft");
	fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info);
	fi_freeinfo(hints);
	return info;
}

int endpoint_open(struct fi_info *info, struct endpoint *endpoint)
{
	struct fi_cq_attr queue = { .format = FI_CQ_FORMAT_CONTEXT };
	size_t name_size = sizeof(endpoint->name);
	int status;

	*endpoint = (struct endpoint){ 0 };
	status = fi_fabric(info->fabric_attr, &endpoint->fabric, NULL);
	status = status ?: fi_domain(endpoint->fabric, info, &endpoint->domain, NULL);
	status = status
			 ?: fi_av_open(endpoint->domain, &(struct fi_av_attr){ 0 }, &endpoint->av,
				       NULL);
	status = status ?: fi_cq_open(endpoint->domain, &queue, &endpoint->cq, NULL);
	status = status ?: fi_endpoint(endpoint->domain, info, &endpoint->ep, NULL);
	status = status ?: fi_ep_bind(endpoint->ep, &endpoint->av->fid, 0);
	status = status ?: fi_ep_bind(endpoint->ep, &endpoint->cq->fid, FI_TRANSMIT | FI_RECV);
	status = status ?: fi_enable(endpoint->ep);
	return status ?: fi_getname(&endpoint->ep->fid, endpoint->name, &name_size);
}

void endpoint_close(struct endpoint *endpoint)
{
	void *const objects[] = { endpoint->ep, endpoint->cq, endpoint->av, endpoint->domain,
				  endpoint->fabric };

	for (size_t i = 0; i < sizeof(objects) / sizeof(*objects); i++)
		if (objects[i])
			fi_close(objects[i]);
}
