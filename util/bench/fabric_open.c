/* Opens a libfabric endpoint with the fewest demands that a workload allows, and connects it. */
#include "fabric_open.h"

#include "fabric.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOCAL_ACCESS (FI_SEND | FI_RECV | FI_READ | FI_WRITE)
#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)

/* What a rank tells the others. */
struct card {
	uint64_t region;
	uint64_t key;
	char name[256];
};

static bool refused(long status, const char *call, char *refusal)
{
	if (status)
		snprintf(refusal, JOB_TEXT_SIZE, "%s: %s", call, fi_strerror((int)-status));
	return status;
}

static struct fi_info *make_hints(const char *provider, const struct channel_needs *needs)
{
	static const uint64_t message_caps[] = { FI_TAGGED, FI_MSG, FI_MSG | FI_MULTI_RECV };
	static const uint64_t access_caps[] = { 0, FI_RMA, FI_ATOMIC };
	const struct route *route = &needs->route;
	struct fi_info *hints = fi_allocinfo();

	if (!hints)
		job_fail("out of memory");
	hints->caps = message_caps[route->api] | access_caps[needs->access];
	if (job.hosts > 1)
		hints->caps |= FI_REMOTE_COMM;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
	if (needs->access != ACCESS_NONE && !route->transmit_complete)
		hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
	hints->domain_attr->threading =
		route->thread_safe || needs->threads > 1 ? FI_THREAD_SAFE : FI_THREAD_DOMAIN;
	hints->domain_attr->cq_data_size = route->api == API_MULTI_RECEIVE ? sizeof(uint32_t) : 0;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
	hints->fabric_attr->prov_name = strdup(provider);
	return hints;
}

static bool wants_contexts(const struct fi_info *info)
{
	return info->mode & (FI_CONTEXT | FI_CONTEXT2);
}

static bool find_provider(struct fabric_channel *self, const char *provider,
			  const struct channel_needs *needs, char *refusal)
{
	struct fi_info *hints = make_hints(provider, needs);
	int status = fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &self->info);
	const struct fi_info *info = self->info;

	fi_freeinfo(hints);
	if (status == -FI_ENODATA)
		snprintf(refusal, JOB_TEXT_SIZE,
			 "no such provider offers this%s (see fi_info -l and FI_PROVIDER_PATH)",
			 job.hosts > 1 ? " across hosts" : "");
	else if (refused(status, "fi_getinfo", refusal))
		return false;
	else if (needs->largest > info->ep_attr->max_msg_size)
		snprintf(refusal, JOB_TEXT_SIZE, "messages end at %zu bytes",
			 info->ep_attr->max_msg_size);
	else if (needs->receives > info->rx_attr->size)
		snprintf(refusal, JOB_TEXT_SIZE, "at most %zu receives can be posted",
			 info->rx_attr->size);
	else if (needs->route.iovecs > info->tx_attr->iov_limit ||
		 needs->route.iovecs > info->rx_attr->iov_limit)
		snprintf(refusal, JOB_TEXT_SIZE, "too many iovecs");
	else if (wants_contexts(info) &&
		 (needs->threads > 1 || needs->route.completion == COMPLETION_COUNTER))
		snprintf(refusal, JOB_TEXT_SIZE, "not measured on providers that need FI_CONTEXT");
	return !refusal[0];
}

static int open_queue(struct fabric_channel *self, enum fi_cq_format format, uint64_t flags,
		      struct fid_cq **cq)
{
	struct fi_cq_attr attributes = { .format = format };
	int status;

	if (self->route.completion == COMPLETION_BLOCK)
		attributes.wait_obj = FI_WAIT_UNSPEC;
	status = fi_cq_open(self->domain, &attributes, cq, NULL);
	return status ? status : fi_ep_bind(self->ep, &(*cq)->fid, flags);
}

static int open_counter(struct fabric_channel *self, enum direction direction, uint64_t flags)
{
	struct fi_cntr_attr attributes = { .events = FI_CNTR_EVENTS_COMP };
	int status = fi_cntr_open(self->domain, &attributes, &self->counters[direction], NULL);

	return status ? status : fi_ep_bind(self->ep, &self->counters[direction]->fid, flags);
}

static bool open_completions(struct fabric_channel *self, char *refusal)
{
	uint64_t flags = FI_TRANSMIT | FI_RECV;

	if (self->route.completion == COMPLETION_COUNTER) {
		flags |= FI_SELECTIVE_COMPLETION;
		if (refused(open_counter(self, TRANSMIT, FI_SEND | FI_WRITE | FI_READ), "counters",
			    refusal) ||
		    refused(open_counter(self, RECEIVE, FI_RECV), "counters", refusal))
			return false;
	}
	if (self->route.api == API_MULTI_RECEIVE) {
		flags &= ~FI_RECV;
		if (refused(open_queue(self, FI_CQ_FORMAT_DATA, FI_RECV, &self->pools.cq),
			    "fi_cq_open", refusal))
			return false;
	}
	return !refused(open_queue(self, FI_CQ_FORMAT_MSG, flags, &self->cq), "fi_cq_open",
			refusal);
}

static bool open_endpoint(struct fabric_channel *self, const struct channel_needs *needs,
			  char *refusal)
{
	struct fi_av_attr table = { .type = self->info->domain_attr->av_type, .count = job.ranks };
	size_t least_room = needs->largest + 64;

	if (refused(fi_fabric(self->info->fabric_attr, &self->fabric, NULL), "fi_fabric",
		    refusal) ||
	    refused(fi_domain(self->fabric, self->info, &self->domain, NULL), "fi_domain",
		    refusal) ||
	    refused(fi_av_open(self->domain, &table, &self->av, NULL), "fi_av_open", refusal) ||
	    refused(fi_endpoint(self->domain, self->info, &self->ep, NULL), "fi_endpoint",
		    refusal) ||
	    refused(fi_ep_bind(self->ep, &self->av->fid, 0), "fi_ep_bind", refusal) ||
	    !open_completions(self, refusal))
		return false;
	if (self->route.api == API_MULTI_RECEIVE &&
	    refused(fi_setopt(&self->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least_room,
			      sizeof(least_room)),
		    "fi_setopt", refusal))
		return false;
	return !refused(fi_enable(self->ep), "fi_enable", refusal);
}

static bool check_atomics(struct fabric_channel *self, size_t size, char *refusal)
{
	size_t words, fetched_words;

	if (refused(fi_atomicvalid(self->ep, FI_UINT64, FI_SUM, &words), "fi_atomicvalid",
		    refusal) ||
	    refused(fi_fetch_atomicvalid(self->ep, FI_UINT64, FI_SUM, &fetched_words),
		    "fi_fetch_atomicvalid", refusal))
		return false;
	if (size / sizeof(uint64_t) > words)
		snprintf(refusal, JOB_TEXT_SIZE, "an atomic takes at most %zu words", words);
	return !refusal[0];
}

static int register_memory(struct fabric_channel *self, char *base, size_t size, uint64_t access,
			   struct fid_mr **mr)
{
	int status = fi_mr_reg(self->domain, base, size, access, 0, self->next_key++, 0, mr, NULL);

	if (status || !(self->info->domain_attr->mr_mode & FI_MR_ENDPOINT))
		return status;
	status = fi_mr_bind(*mr, &self->ep->fid, 0);
	return status ? status : fi_mr_enable(*mr);
}

static int register_local(struct fabric_channel *self, const struct memory *memory,
			  struct fid_mr **mr)
{
	if (!(self->info->domain_attr->mr_mode & FI_MR_LOCAL))
		return 0;
	return register_memory(self, memory->base, memory->size, LOCAL_ACCESS, mr);
}

static int prepare_memory(struct fabric_channel *self, const struct channel_needs *needs)
{
	int status = register_local(self, needs->buffers, &self->buffers_mr);

	if (self->buffers_mr)
		self->descriptor = fi_mr_desc(self->buffers_mr);
	if (!status && self->route.api == API_MULTI_RECEIVE) {
		size_t pool_size = 4 * ((needs->largest + 63) & ~(size_t)63) + (256 << 10);

		self->pools.mask = UINT32_MAX >> __builtin_clz(needs->receives);
		self->pools.destinations = job_allocate(self->pools.mask + 1, sizeof(char *));
		self->pools.memory = memory_map(FABRIC_POOL_COUNT * pool_size, false);
		status = register_local(self, &self->pools.memory, &self->pools.mr);
	}
	if (!status && needs->access != ACCESS_NONE) {
		self->region = memory_map(needs->region_size, self->route.shareable);
		self->channel.region = self->region.base;
		status = register_memory(self, self->region.base, self->region.size, REMOTE_ACCESS,
					 &self->region_mr);
	}
	return status;
}

static void prepare_contexts(struct fabric_channel *self, const struct channel_needs *needs)
{
	/* No pattern has more transmits in flight than receives. */
	size_t count = 2 * needs->receives;

	self->contexts = job_allocate(count, sizeof(*self->contexts));
	self->context_stack = job_allocate(count, sizeof(*self->context_stack));
	self->free_contexts = self->context_stack;
	for (size_t i = 0; i < count; i++)
		*self->free_contexts++ = &self->contexts[i];
}

static bool connect_peers(struct fabric_channel *self, char *refusal)
{
	struct card mine = { 0 };
	size_t length = sizeof(mine.name), stride;
	char *cards;

	if (refused(fi_getname(&self->ep->fid, mine.name, &length), "fi_getname", refusal))
		length = 0;
	if (!job_agree(refusal))
		return false;
	if (self->region_mr)
		mine.key = fi_mr_key(self->region_mr);
	if (self->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR)
		mine.region = (uintptr_t)self->region.base;

	cards = channel_exchange(&mine, offsetof(struct card, name) + length, &stride);
	self->peers = job_allocate(job.ranks, sizeof(*self->peers));
	for (unsigned rank = 0; rank < job.ranks && !refusal[0]; rank++) {
		struct fabric_peer *peer = &self->peers[rank];
		struct card theirs = { 0 };

		memcpy(&theirs, cards + rank * stride, stride);
		peer->region = theirs.region;
		peer->key = theirs.key;
		if (fi_av_insert(self->av, theirs.name, 1, &peer->address, 0, NULL) != 1)
			snprintf(refusal, JOB_TEXT_SIZE, "fi_av_insert refuses rank %u", rank);
	}
	free(cards);
	return job_agree(refusal);
}

static void register_and_release(struct channel *channel, char *data, size_t size)
{
	struct fid_mr *mr;
	int status =
		register_memory(fabric_of(channel), data, size, LOCAL_ACCESS | REMOTE_ACCESS, &mr);

	if (status || (status = fi_close(&mr->fid)))
		job_fail("registration: %s", fi_strerror(-status));
}

static struct channel *share(struct channel *channel)
{
	return memcpy(job_allocate(1, sizeof(struct fabric_channel)), channel,
		      sizeof(struct fabric_channel));
}

static void close_channel(struct channel *channel)
{
	struct fabric_channel *self = fabric_of(channel);
	/* Each object begins with its fid, and comes before those that it is bound to. */
	void *objects[] = { self->ep,       self->region_mr, self->buffers_mr,  self->pools.mr,
			    self->pools.cq, self->cq,        self->counters[0], self->counters[1],
			    self->av,       self->domain,    self->fabric };

	for (size_t i = 0; i < sizeof(objects) / sizeof(*objects); i++)
		if (objects[i])
			fi_close(objects[i]);
	fi_freeinfo(self->info);
	memory_unmap(&self->region);
	memory_unmap(&self->pools.memory);
	free(self->pools.destinations);
	free(self->context_stack);
	free(self->contexts);
	free(self->peers);
	free(self);
}

struct channel *fabric_open(const char *provider, const struct channel_needs *needs,
			    char refusal[JOB_TEXT_SIZE])
{
	struct fabric_channel *self = job_allocate(1, sizeof(*self));

	self->route = needs->route;
	self->next_key = 1;
	if (find_provider(self, provider, needs, refusal) && open_endpoint(self, needs, refusal) &&
	    (needs->access != ACCESS_ATOMIC || check_atomics(self, needs->largest, refusal)))
		refused(prepare_memory(self, needs), "fi_mr_reg", refusal);
	if (!job_agree(refusal) || !connect_peers(self, refusal)) {
		close_channel(&self->channel);
		return NULL;
	}
	if (wants_contexts(self->info))
		prepare_contexts(self, needs);
	self->inject_size = self->info->tx_attr->inject_size;
	self->channel.register_and_release = register_and_release;
	self->channel.share = share;
	self->channel.close = close_channel;
	fabric_start_transfers(self, needs->threads);
	return &self->channel;
}
