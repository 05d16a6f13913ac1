/* The libfabric back end's state, shared by its set-up and its data path. */
#ifndef BENCH_FABRIC_H
#define BENCH_FABRIC_H

#include "channel.h"

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#define FABRIC_POOL_COUNT 2

struct fabric_peer {
	fi_addr_t address;
	uint64_t region;
	uint64_t key;
};

/* Multi-receive buffers, and the patterns' receives that wait for what lands in them. */
struct fabric_pools {
	struct memory memory;
	struct fid_mr *mr;
	struct fid_cq *cq;
	struct fi_context2 contexts[FABRIC_POOL_COUNT];
	char **destinations; /* by the number that a message carries as CQ data */
	uint32_t mask;
	uint32_t sent;
	uint32_t expected;
};

struct fabric_channel {
	struct channel channel;
	struct fid_ep *ep;
	struct fid_cq *cq;
	struct fabric_peer *peers;
	size_t inject_size;
	void *descriptor; /* of the local buffers, if the provider wants them registered */
	struct fi_context2 **free_contexts; /* the top of a stack, if the provider wants contexts */
	struct route route;

	struct fid_cntr *counters[2];
	uint64_t counted[2];
	struct fabric_pools pools;

	struct fi_context2 *contexts;
	struct fi_context2 **context_stack;
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_mr *buffers_mr;
	struct fid_mr *region_mr;
	struct memory region;
	uint64_t next_key;
};

static inline struct fabric_channel *fabric_of(struct channel *channel)
{
	return (struct fabric_channel *)channel;
}

/* Fills in the channel's data path, and posts the multi-receive buffers if there are any. */
void fabric_start_transfers(struct fabric_channel *self, unsigned threads);

#endif
