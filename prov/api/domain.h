/* The domain object. */
#ifndef WEFT_API_DOMAIN_H
#define WEFT_API_DOMAIN_H

#include <rdma/fi_domain.h>

int weft_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **fid,
		     void *context);

#endif
