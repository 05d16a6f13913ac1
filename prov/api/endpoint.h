/* Endpoints, ordinary and scalable. */
#ifndef WEFT_API_ENDPOINT_H
#define WEFT_API_ENDPOINT_H

#include <rdma/fi_endpoint.h>

int weft_endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **fid,
		       void *user_context);
int weft_endpoint_open_with_flags(struct fid_domain *domain, struct fi_info *info,
				  struct fid_ep **fid, uint64_t flags, void *user_context);
int weft_scalable_endpoint_open(struct fid_domain *domain, struct fi_info *info,
				struct fid_ep **fid, void *user_context);

#endif
