/* The libfabric back end's data path. Each route has its own functions, so none pays for another.
 */
#include "fabric.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <string.h>

#define BATCH 64
#define BLOCK_MILLISECONDS 100

static __attribute__((noinline)) void recover(struct fabric_channel *self, ssize_t status,
					      const char *call, unsigned *empty_polls)
{
	if (status != -FI_EAGAIN)
		job_fail("%s: %s", call, fi_strerror((int)-status));
	if (!self->channel.progress(&self->channel))
		job_relax(empty_polls);
}

/* Repeats a libfabric call on the endpoint until the provider takes it. */
#define POST(self, call, ...)                                                                      \
	for (unsigned empty_polls = 0;;) {                                                         \
		ssize_t status = call((self)->ep, __VA_ARGS__);                                    \
		if (__builtin_expect(!status, 1))                                                  \
			break;                                                                     \
		recover(self, status, #call, &empty_polls);                                        \
	}

/* Counts an operation as pending, and returns its context. */
static inline void *begin(struct fabric_channel *self, enum direction direction)
{
	self->channel.pending[direction]++;
	return self->free_contexts ? (void *)*--self->free_contexts : (void *)self;
}

static inline void send_tagged(struct channel *channel, unsigned peer, uint64_t tag, char *data,
			       size_t size)
{
	struct fabric_channel *self = fabric_of(channel);
	fi_addr_t address = self->peers[peer].address;

	if (size <= self->inject_size) {
		POST(self, fi_tinject, data, size, address, tag);
	} else {
		void *context = begin(self, TRANSMIT);

		POST(self, fi_tsend, data, size, self->descriptor, address, tag, context);
	}
}

static void receive_tagged(struct channel *channel, uint64_t tag, char *data, size_t size)
{
	struct fabric_channel *self = fabric_of(channel);
	void *context = begin(self, RECEIVE);

	POST(self, fi_trecv, data, size, self->descriptor, FI_ADDR_UNSPEC, tag, 0, context);
}

static inline void send_untagged(struct channel *channel, unsigned peer, uint64_t tag, char *data,
				 size_t size)
{
	struct fabric_channel *self = fabric_of(channel);
	fi_addr_t address = self->peers[peer].address;

	(void)tag;
	if (size <= self->inject_size) {
		POST(self, fi_inject, data, size, address);
	} else {
		void *context = begin(self, TRANSMIT);

		POST(self, fi_send, data, size, self->descriptor, address, context);
	}
}

static void receive_untagged(struct channel *channel, uint64_t tag, char *data, size_t size)
{
	struct fabric_channel *self = fabric_of(channel);
	void *context = begin(self, RECEIVE);

	(void)tag;
	POST(self, fi_recv, data, size, self->descriptor, FI_ADDR_UNSPEC, context);
}

/* Counters count injected sends too. */
static void send_counted(struct channel *channel, unsigned peer, uint64_t tag, char *data,
			 size_t size)
{
	channel->pending[TRANSMIT] += size <= fabric_of(channel)->inject_size;
	if (fabric_of(channel)->route.api == API_TAGGED)
		send_tagged(channel, peer, tag, data, size);
	else
		send_untagged(channel, peer, tag, data, size);
}

struct pieces {
	struct iovec iov[CHANNEL_MAX_IOVECS];
	void *descriptors[CHANNEL_MAX_IOVECS];
	size_t count;
};

/* The pieces are listed last first, so that no provider can join them again. */
static void split(const struct fabric_channel *self, char *data, size_t size, struct pieces *pieces)
{
	size_t count = size < self->route.iovecs ? 1 : self->route.iovecs;

	for (size_t i = 0; i < count; i++) {
		size_t start = size * i / count, end = size * (i + 1) / count;

		pieces->iov[count - 1 - i] = (struct iovec){ data + start, end - start };
		pieces->descriptors[i] = self->descriptor;
	}
	pieces->count = count;
}

static void send_pieces(struct channel *channel, unsigned peer, uint64_t tag, char *data,
			size_t size)
{
	struct fabric_channel *self = fabric_of(channel);
	void *context = begin(self, TRANSMIT);
	struct pieces pieces;

	split(self, data, size, &pieces);
	POST(self, fi_tsendv, pieces.iov, pieces.descriptors, pieces.count,
	     self->peers[peer].address, tag, context);
}

static void receive_pieces(struct channel *channel, uint64_t tag, char *data, size_t size)
{
	struct fabric_channel *self = fabric_of(channel);
	void *context = begin(self, RECEIVE);
	struct pieces pieces;

	split(self, data, size, &pieces);
	POST(self, fi_trecvv, pieces.iov, pieces.descriptors, pieces.count, FI_ADDR_UNSPEC, tag, 0,
	     context);
}

static void write_region(struct channel *channel, unsigned peer, size_t offset, char *data,
			 size_t size)
{
	struct fabric_channel *self = fabric_of(channel);
	const struct fabric_peer *target = &self->peers[peer];
	void *context = begin(self, TRANSMIT);

	POST(self, fi_write, data, size, self->descriptor, target->address, target->region + offset,
	     target->key, context);
}

static void read_region(struct channel *channel, unsigned peer, size_t offset, char *data,
			size_t size)
{
	struct fabric_channel *self = fabric_of(channel);
	const struct fabric_peer *target = &self->peers[peer];
	void *context = begin(self, TRANSMIT);

	POST(self, fi_read, data, size, self->descriptor, target->address, target->region + offset,
	     target->key, context);
}

static void add(struct channel *channel, unsigned peer, size_t offset, char *data, size_t size)
{
	struct fabric_channel *self = fabric_of(channel);
	const struct fabric_peer *target = &self->peers[peer];
	void *context = begin(self, TRANSMIT);

	POST(self, fi_atomic, data, size / sizeof(uint64_t), self->descriptor, target->address,
	     target->region + offset, target->key, FI_UINT64, FI_SUM, context);
}

static void fetch_add(struct channel *channel, unsigned peer, size_t offset, char *operand,
		      char *result)
{
	struct fabric_channel *self = fabric_of(channel);
	const struct fabric_peer *target = &self->peers[peer];
	void *context = begin(self, TRANSMIT);

	POST(self, fi_fetch_atomic, operand, 1, self->descriptor, result, self->descriptor,
	     target->address, target->region + offset, target->key, FI_UINT64, FI_SUM, context);
}

static _Noreturn void fail_queue(struct fid_cq *cq, ssize_t status)
{
	struct fi_cq_err_entry error = { 0 };

	if (status != -FI_EAVAIL || fi_cq_readerr(cq, &error, 0) != 1)
		job_fail("fi_cq_read: %s", fi_strerror((int)-status));
	job_fail("an operation failed: %s (%s)", fi_strerror(error.err),
		 fi_cq_strerror(cq, error.prov_errno, error.err_data, NULL, 0));
}

static inline bool any_entries(struct fid_cq *cq, ssize_t count)
{
	if (count < 0 && count != -FI_EAGAIN && count != -FI_ETIMEDOUT && count != -FI_EINTR)
		fail_queue(cq, count);
	return count > 0;
}

static inline bool complete(struct fabric_channel *self, const struct fi_cq_msg_entry *entries,
			    ssize_t count)
{
	long receives = 0;

	if (!any_entries(self->cq, count))
		return false;
	for (ssize_t i = 0; i < count; i++)
		receives += !!(entries[i].flags & FI_RECV);
	self->channel.pending[RECEIVE] -= receives;
	self->channel.pending[TRANSMIT] -= count - receives;
	for (ssize_t i = 0; self->free_contexts && i < count; i++)
		*self->free_contexts++ = entries[i].op_context;
	return true;
}

static bool poll_queue(struct channel *channel)
{
	struct fabric_channel *self = fabric_of(channel);
	struct fi_cq_msg_entry entries[BATCH];

	return complete(self, entries, fi_cq_read(self->cq, entries, BATCH));
}

static bool block_on_queue(struct channel *channel)
{
	struct fabric_channel *self = fabric_of(channel);
	struct fi_cq_msg_entry entries[BATCH];

	return complete(self, entries,
			fi_cq_sread(self->cq, entries, BATCH, NULL, BLOCK_MILLISECONDS));
}

/* An entry's context is the channel of the thread that posted the operation. */
static bool poll_shared_queue(struct channel *channel)
{
	struct fid_cq *cq = fabric_of(channel)->cq;
	struct fi_cq_msg_entry entries[BATCH];
	ssize_t count = fi_cq_read(cq, entries, BATCH);

	if (!any_entries(cq, count))
		return channel_collect(channel);
	for (ssize_t i = 0; i < count; i++) {
		enum direction direction = entries[i].flags & FI_RECV ? RECEIVE : TRANSMIT;
		struct channel *owner = entries[i].op_context;

		if (owner == channel)
			channel->pending[direction]--;
		else
			atomic_fetch_add(&owner->completed_elsewhere[direction], 1);
	}
	return true;
}

static bool read_counter(struct fabric_channel *self, enum direction direction)
{
	uint64_t completed = fi_cntr_read(self->counters[direction]) - self->counted[direction];

	self->counted[direction] += completed;
	self->channel.pending[direction] -= (long)completed;
	return completed;
}

/* Errors still arrive in the queue, which is read whenever nothing else is awaited. */
static bool poll_counters(struct channel *channel)
{
	struct fabric_channel *self = fabric_of(channel);
	bool any = channel->pending[RECEIVE] && read_counter(self, RECEIVE);

	if (channel->pending[TRANSMIT])
		any |= read_counter(self, TRANSMIT);
	if (any)
		return true;
	if (fi_cntr_readerr(self->counters[channel->pending[TRANSMIT] ? TRANSMIT : RECEIVE]))
		fail_queue(self->cq, -FI_EAVAIL);
	return false;
}

static void post_pool(struct fabric_channel *self, struct fi_context2 *context)
{
	struct fabric_pools *pools = &self->pools;
	size_t size = pools->memory.size / FABRIC_POOL_COUNT;
	struct iovec iov = { pools->memory.base + (context - pools->contexts) * size, size };
	void *descriptor = pools->mr ? fi_mr_desc(pools->mr) : NULL;
	struct fi_msg message = { &iov, &descriptor, 1, FI_ADDR_UNSPEC, context, 0 };

	POST(self, fi_recvmsg, &message, FI_MULTI_RECV | FI_COMPLETION);
}

/* Messages are numbered because they may complete out of order. */
static void send_to_pool(struct channel *channel, unsigned peer, uint64_t tag, char *data,
			 size_t size)
{
	struct fabric_channel *self = fabric_of(channel);
	fi_addr_t address = self->peers[peer].address;
	uint32_t number = self->pools.sent++;

	(void)tag;
	if (size <= self->inject_size) {
		POST(self, fi_injectdata, data, size, number, address);
	} else {
		void *context = begin(self, TRANSMIT);

		POST(self, fi_senddata, data, size, self->descriptor, number, address, context);
	}
}

static void receive_from_pool(struct channel *channel, uint64_t tag, char *data, size_t size)
{
	struct fabric_pools *pools = &fabric_of(channel)->pools;

	(void)tag;
	(void)size;
	pools->destinations[pools->expected++ & pools->mask] = data;
	channel->pending[RECEIVE]++;
}

/* Entries stay in the queue until a pattern wants them, and are then copied out. */
static bool poll_pools(struct channel *channel)
{
	struct fabric_channel *self = fabric_of(channel);
	struct fabric_pools *pools = &self->pools;
	struct fi_cq_data_entry entries[BATCH];
	long wanted = channel->pending[RECEIVE];
	ssize_t count;

	if (!wanted)
		return poll_queue(channel);
	count = fi_cq_read(pools->cq, entries, wanted < BATCH ? wanted : BATCH);
	if (!any_entries(pools->cq, count))
		return channel->pending[TRANSMIT] && poll_queue(channel);
	for (const struct fi_cq_data_entry *entry = entries; entry < entries + count; entry++) {
		if (entry->flags & FI_RECV) {
			char *destination = pools->destinations[entry->data & pools->mask];

			if (entry->len)
				memcpy(destination, entry->buf, entry->len);
			channel->pending[RECEIVE]--;
		}
		if (entry->flags & FI_MULTI_RECV)
			post_pool(self, entry->op_context);
	}
	return true;
}

void fabric_start_transfers(struct fabric_channel *self, unsigned threads)
{
	const struct route *route = &self->route;
	struct channel *channel = &self->channel;

	channel->send = route->api == API_TAGGED ? send_tagged : send_untagged;
	channel->receive = route->api == API_TAGGED ? receive_tagged : receive_untagged;
	channel->progress = threads > 1 ? poll_shared_queue : poll_queue;
	channel->write = write_region;
	channel->read = read_region;
	channel->add = add;
	channel->fetch_add = fetch_add;
	if (route->completion == COMPLETION_COUNTER) {
		channel->send = send_counted;
		channel->progress = poll_counters;
	}
	if (route->iovecs) {
		channel->send = send_pieces;
		channel->receive = receive_pieces;
	}
	if (route->api == API_MULTI_RECEIVE) {
		channel->send = send_to_pool;
		channel->receive = receive_from_pool;
		channel->progress = poll_pools;
		for (size_t i = 0; i < FABRIC_POOL_COUNT; i++)
			post_pool(self, &self->pools.contexts[i]);
	}
	channel->wait = route->completion == COMPLETION_BLOCK ? block_on_queue : channel->progress;
}
