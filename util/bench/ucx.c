/* The UCX back end, on the UCP layer. */
#include "ucx.h"

#include <stdio.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

struct ucx_peer {
	ucp_ep_h ep;
	ucp_rkey_h key;
	uint64_t region;
};

struct ucx_channel {
	struct channel channel;
	ucp_worker_h worker;
	struct ucx_peer *peers;
	bool unflushed; /* one pending transmit stands for all writes since the last flush */
	bool shared;
	ucp_context_h context;
	ucp_mem_h registration;
	struct memory region;
};

static struct ucx_channel *ucx_of(struct channel *channel)
{
	return (struct ucx_channel *)channel;
}

static void require(ucs_status_t status, const char *call)
{
	if (status != UCS_OK)
		job_fail("%s: %s", call, ucs_status_string(status));
}

static void complete(void *request, ucs_status_t status, struct channel *owner,
		     enum direction direction)
{
	require(status, "an operation failed");
	ucp_request_free(request);
	if (ucx_of(owner)->shared)
		atomic_fetch_add(&owner->completed_elsewhere[direction], 1);
	else
		owner->pending[direction]--;
}

static void transmitted(void *request, ucs_status_t status, void *owner)
{
	complete(request, status, owner, TRANSMIT);
}

static void received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
		     void *owner)
{
	(void)info;
	complete(request, status, owner, RECEIVE);
}

/* UCP reads only the fields that the mask names, so the rest are left unset. */
static inline void prepare(ucp_request_param_t *parameters, struct channel *channel)
{
	parameters->op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
	parameters->cb.send = transmitted;
	parameters->user_data = channel;
}

static inline void track(struct channel *channel, enum direction direction, void *request,
			 const char *call)
{
	if (UCS_PTR_IS_ERR(request))
		require(UCS_PTR_STATUS(request), call);
	channel->pending[direction] += request != NULL;
}

static void send_tagged(struct channel *channel, unsigned peer, uint64_t tag, char *data,
			size_t size)
{
	ucp_request_param_t parameters;

	prepare(&parameters, channel);
	track(channel, TRANSMIT,
	      ucp_tag_send_nbx(ucx_of(channel)->peers[peer].ep, data, size, tag, &parameters),
	      "ucp_tag_send_nbx");
}

static void receive_tagged(struct channel *channel, uint64_t tag, char *data, size_t size)
{
	ucp_request_param_t parameters;

	prepare(&parameters, channel);
	parameters.cb.recv = received;
	track(channel, RECEIVE,
	      ucp_tag_recv_nbx(ucx_of(channel)->worker, data, size, tag, ~(ucp_tag_t)0,
			       &parameters),
	      "ucp_tag_recv_nbx");
}

/* A put or a plain atomic is only known to have arrived after a flush. */
static inline void owe_flush(struct ucx_channel *self)
{
	self->channel.pending[TRANSMIT] += !self->unflushed;
	self->unflushed = true;
}

static void write_region(struct channel *channel, unsigned peer, size_t offset, char *data,
			 size_t size)
{
	const struct ucx_peer *target = &ucx_of(channel)->peers[peer];
	ucp_request_param_t parameters;

	prepare(&parameters, channel);
	track(channel, TRANSMIT,
	      ucp_put_nbx(target->ep, data, size, target->region + offset, target->key,
			  &parameters),
	      "ucp_put_nbx");
	owe_flush(ucx_of(channel));
}

static void read_region(struct channel *channel, unsigned peer, size_t offset, char *data,
			size_t size)
{
	const struct ucx_peer *target = &ucx_of(channel)->peers[peer];
	ucp_request_param_t parameters;

	prepare(&parameters, channel);
	track(channel, TRANSMIT,
	      ucp_get_nbx(target->ep, data, size, target->region + offset, target->key,
			  &parameters),
	      "ucp_get_nbx");
}

static void fetch_add(struct channel *channel, unsigned peer, size_t offset, char *operand,
		      char *result)
{
	const struct ucx_peer *target = &ucx_of(channel)->peers[peer];
	ucp_request_param_t parameters;

	prepare(&parameters, channel);
	parameters.op_attr_mask |=
		UCP_OP_ATTR_FIELD_DATATYPE | (result ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0);
	parameters.datatype = ucp_dt_make_contig(sizeof(uint64_t));
	parameters.reply_buffer = result;
	track(channel, TRANSMIT,
	      ucp_atomic_op_nbx(target->ep, UCP_ATOMIC_OP_ADD, operand, 1, target->region + offset,
				target->key, &parameters),
	      "ucp_atomic_op_nbx");
}

/* UCP has no vector atomics. */
static void add(struct channel *channel, unsigned peer, size_t offset, char *data, size_t size)
{
	for (size_t done = 0; done < size; done += sizeof(uint64_t))
		fetch_add(channel, peer, offset + done, data + done, NULL);
	owe_flush(ucx_of(channel));
}

static bool progress(struct channel *channel)
{
	struct ucx_channel *self = ucx_of(channel);
	ucp_request_param_t parameters;

	if (!self->unflushed)
		return ucp_worker_progress(self->worker);
	self->unflushed = false;
	channel->pending[TRANSMIT]--;
	prepare(&parameters, channel);
	track(channel, TRANSMIT, ucp_worker_flush_nbx(self->worker, &parameters),
	      "ucp_worker_flush_nbx");
	return true;
}

static bool progress_shared(struct channel *channel)
{
	bool any = progress(channel);

	return channel_collect(channel) || any;
}

static bool block(struct channel *channel)
{
	if (!progress(channel))
		require(ucp_worker_wait(ucx_of(channel)->worker), "ucp_worker_wait");
	return true;
}

/* UCX shares only memory that it allocates itself, which it does when given no address. */
static ucp_mem_h register_memory(struct ucx_channel *self, char *base, size_t size)
{
	ucp_mem_map_params_t parameters = {
		.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
			      UCP_MEM_MAP_PARAM_FIELD_FLAGS,
		.address = base,
		.length = size,
		.flags = base ? 0 : UCP_MEM_MAP_ALLOCATE,
	};
	ucp_mem_h registration;

	require(ucp_mem_map(self->context, &parameters, &registration), "ucp_mem_map");
	return registration;
}

static void register_and_release(struct channel *channel, char *data, size_t size)
{
	struct ucx_channel *self = ucx_of(channel);

	require(ucp_mem_unmap(self->context, register_memory(self, data, size)), "ucp_mem_unmap");
}

static struct channel *share(struct channel *channel)
{
	struct ucx_channel *copy = job_allocate(1, sizeof(*copy));

	*copy = *ucx_of(channel);
	return &copy->channel;
}

static void keep_moving(void *channel)
{
	progress(channel);
}

static void close_channel(struct channel *channel)
{
	struct ucx_channel *self = ucx_of(channel);
	ucp_request_param_t parameters;

	prepare(&parameters, channel);
	for (struct ucx_peer *peer = self->peers; peer < self->peers + job.ranks; peer++) {
		if (peer->key)
			ucp_rkey_destroy(peer->key);
		track(channel, TRANSMIT, ucp_ep_close_nbx(peer->ep, &parameters),
		      "ucp_ep_close_nbx");
	}
	channel->wait = channel->progress;
	channel_finish(channel, TRANSMIT);
	job.idle = keep_moving;
	job.idle_argument = channel;
	job_barrier();
	job.idle = NULL;

	ucp_worker_destroy(self->worker);
	if (self->registration)
		ucp_mem_unmap(self->context, self->registration);
	ucp_cleanup(self->context);
	memory_unmap(&self->region);
	free(self->peers);
	free(self);
}

static void open_worker(struct ucx_channel *self, const struct channel_needs *needs)
{
	static const uint64_t access_features[] = { 0, UCP_FEATURE_RMA, UCP_FEATURE_AMO64 };
	ucp_params_t parameters = {
		.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
		.features = UCP_FEATURE_TAG | access_features[needs->access],
		.estimated_num_eps = job.ranks,
	};
	ucp_worker_params_t worker = {
		.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
		.thread_mode = self->shared || needs->route.thread_safe ? UCS_THREAD_MODE_MULTI
									: UCS_THREAD_MODE_SINGLE,
	};

	if (needs->route.completion == COMPLETION_BLOCK)
		parameters.features |= UCP_FEATURE_WAKEUP;
	require(ucp_init(&parameters, NULL, &self->context), "ucp_init");
	require(ucp_worker_create(self->context, &worker, &self->worker), "ucp_worker_create");
}

static void connect_peers(struct ucx_channel *self)
{
	ucp_ep_params_t parameters = { .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS };
	ucp_address_t *mine;
	size_t length, stride;
	char *addresses;

	require(ucp_worker_get_address(self->worker, &mine, &length), "ucp_worker_get_address");
	addresses = channel_exchange(mine, length, &stride);
	ucp_worker_release_address(self->worker, mine);
	self->peers = job_allocate(job.ranks, sizeof(*self->peers));
	for (unsigned rank = 0; rank < job.ranks; rank++) {
		parameters.address = (ucp_address_t *)(addresses + rank * stride);
		require(ucp_ep_create(self->worker, &parameters, &self->peers[rank].ep),
			"ucp_ep_create");
	}
	free(addresses);
}

static void expose_region(struct ucx_channel *self, const struct channel_needs *needs)
{
	ucp_mem_attr_t attributes = { .field_mask = UCP_MEM_ATTR_FIELD_ADDRESS };
	uintptr_t *regions = job_allocate(job.ranks, sizeof(*regions));
	size_t length, stride;
	void *packed;
	char *keys;

	if (!needs->route.shareable)
		self->region = memory_map(needs->region_size, false);
	self->registration = register_memory(self, self->region.base, needs->region_size);
	require(ucp_mem_query(self->registration, &attributes), "ucp_mem_query");
	self->channel.region = attributes.address;
	job_gather(&attributes.address, sizeof(*regions), regions);

	require(ucp_rkey_pack(self->context, self->registration, &packed, &length),
		"ucp_rkey_pack");
	keys = channel_exchange(packed, length, &stride);
	ucp_rkey_buffer_release(packed);
	for (unsigned rank = 0; rank < job.ranks; rank++) {
		struct ucx_peer *peer = &self->peers[rank];

		peer->region = regions[rank];
		require(ucp_ep_rkey_unpack(peer->ep, keys + rank * stride, &peer->key),
			"ucp_ep_rkey_unpack");
	}
	free(keys);
	free(regions);
}

struct channel *ucx_open(const struct channel_needs *needs, char refusal[JOB_TEXT_SIZE])
{
	const struct route *route = &needs->route;
	struct ucx_channel *self;

	if (route->api != API_TAGGED || route->completion == COMPLETION_COUNTER || route->iovecs) {
		snprintf(refusal, JOB_TEXT_SIZE, "this route is measured on libfabric only");
		return NULL;
	}
	self = job_allocate(1, sizeof(*self));
	self->shared = needs->threads > 1;
	self->channel = (struct channel){
		.send = send_tagged,
		.receive = receive_tagged,
		.progress = self->shared ? progress_shared : progress,
		.write = write_region,
		.read = read_region,
		.add = add,
		.fetch_add = fetch_add,
		.register_and_release = register_and_release,
		.share = share,
		.close = close_channel,
	};
	self->channel.wait = route->completion == COMPLETION_BLOCK ? block : self->channel.progress;
	open_worker(self, needs);
	connect_peers(self);
	if (needs->access != ACCESS_NONE)
		expose_region(self, needs);
	return &self->channel;
}
