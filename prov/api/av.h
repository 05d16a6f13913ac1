/* Address vectors. Both types are tables: an fi_addr_t is an index. */
#ifndef WEFT_API_AV_H
#define WEFT_API_AV_H

#include "core/connection/address_table.h"

#include <rdma/fi_domain.h>

struct weft_av {
	struct fid_av fid;
	struct weft_domain *domain;
	struct weft_address_table *table;
	int rx_ctx_bits;
	unsigned users; /* bound endpoints, under the domain's lock */
	uint64_t flags;
	struct fid *eq;
	struct weft_named_av *named; /* NULL unless processes share it */
};

int weft_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **fid,
		 void *context);

#endif
