/* Calls that answer -FI_ENOSYS. */
#include "api/unsupported.h"

#include <rdma/fi_errno.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define REFUSE(type, name, ...)                                                                    \
	type weft_no_##name(__VA_ARGS__)                                                           \
	{                                                                                          \
		return -FI_ENOSYS;                                                                 \
	}

REFUSE(int, bind, struct fid *fid, struct fid *other, uint64_t flags)
REFUSE(int, control, struct fid *fid, int command, void *argument)
REFUSE(int, ops_open, struct fid *fid, const char *name, uint64_t flags, void **ops, void *context)
REFUSE(int, passive_ep, struct fid_fabric *fabric, struct fi_info *info, struct fid_pep **endpoint,
       void *context)
REFUSE(int, wait_open, struct fid_fabric *fabric, struct fi_wait_attr *attr, struct fid_wait **set)
REFUSE(int, poll_open, struct fid_domain *domain, struct fi_poll_attr *attr, struct fid_poll **set)
REFUSE(int, query_collective, struct fid_domain *domain, enum fi_collective_op collective,
       struct fi_collective_attr *attr, uint64_t flags)
REFUSE(int, tx_ctx, struct fid_ep *endpoint, int index, struct fi_tx_attr *attr, struct fid_ep **tx,
       void *context)
REFUSE(int, rx_ctx, struct fid_ep *endpoint, int index, struct fi_rx_attr *attr, struct fid_ep **rx,
       void *context)
REFUSE(int, getpeer, struct fid_ep *endpoint, void *address, size_t *length)
REFUSE(int, connect, struct fid_ep *endpoint, const void *address, const void *data, size_t length)
REFUSE(int, listen, struct fid_pep *endpoint)
REFUSE(int, accept, struct fid_ep *endpoint, const void *data, size_t length)
REFUSE(int, reject, struct fid_pep *endpoint, fid_t handle, const void *data, size_t length)
REFUSE(int, shutdown, struct fid_ep *endpoint, uint64_t flags)
REFUSE(int, join, struct fid_ep *endpoint, const void *address, uint64_t flags,
       struct fid_mc **group, void *context)

#define BUFFERS                                                                                    \
	struct fid_ep *endpoint, const void *buffer, size_t count, void *descriptor, void *result, \
		void *result_descriptor, fi_addr_t group

REFUSE(static ssize_t, barrier, struct fid_ep *endpoint, fi_addr_t group, void *context)
REFUSE(static ssize_t, barrier2, struct fid_ep *endpoint, fi_addr_t group, uint64_t flags,
       void *context)
REFUSE(static ssize_t, broadcast, struct fid_ep *endpoint, void *buffer, size_t count,
       void *descriptor, fi_addr_t group, fi_addr_t root, enum fi_datatype datatype, uint64_t flags,
       void *context)
REFUSE(static ssize_t, exchange, BUFFERS, enum fi_datatype datatype, uint64_t flags, void *context)
REFUSE(static ssize_t, reduction, BUFFERS, enum fi_datatype datatype, enum fi_op op, uint64_t flags,
       void *context)
REFUSE(static ssize_t, rooted_exchange, BUFFERS, fi_addr_t root, enum fi_datatype datatype,
       uint64_t flags, void *context)
REFUSE(static ssize_t, rooted_reduction, BUFFERS, fi_addr_t root, enum fi_datatype datatype,
       enum fi_op op, uint64_t flags, void *context)
REFUSE(static ssize_t, collective_message, struct fid_ep *endpoint,
       const struct fi_msg_collective *message, struct fi_ioc *results, void **descriptors,
       size_t count, uint64_t flags)

struct fi_ops_collective weft_no_collective = {
	.size = sizeof(weft_no_collective),
	.barrier = weft_no_barrier,
	.broadcast = weft_no_broadcast,
	.alltoall = weft_no_exchange,
	.allreduce = weft_no_reduction,
	.allgather = weft_no_exchange,
	.reduce_scatter = weft_no_reduction,
	.reduce = weft_no_rooted_reduction,
	.scatter = weft_no_rooted_exchange,
	.gather = weft_no_rooted_exchange,
	.msg = weft_no_collective_message,
	.barrier2 = weft_no_barrier2,
};
