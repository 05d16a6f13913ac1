/* One enabled endpoint, with all that it needs. */
#ifndef INFO_ENDPOINT_H
#define INFO_ENDPOINT_H

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

struct endpoint {
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	char name[FI_NAME_MAX];
};

/* weft's answer to fi_getinfo, or NULL. */
struct fi_info *endpoint_find(void);

/* Returns 0 or a negative error. The endpoint must be closed in either case. */
int endpoint_open(struct fi_info *info, struct endpoint *endpoint);
void endpoint_close(struct endpoint *endpoint);

#endif
