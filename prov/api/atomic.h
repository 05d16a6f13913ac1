/* The calls of fi_atomic(3). */
#ifndef WEFT_API_ATOMIC_H
#define WEFT_API_ATOMIC_H

#include <rdma/fi_atomic.h>

extern struct fi_ops_atomic weft_atomic_ops;

int weft_query_atomic(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		      struct fi_atomic_attr *attr, uint64_t flags);

#endif
