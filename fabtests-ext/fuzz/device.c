/* The calls of libibverbs. Completions of a destroyed queue pair vanish, as they do under mlx5. */
#include "device.h"

#include "base/list.h"
#include "packet.h"
#include "subject.h"
#include "verbs/wire.h"

#include <endian.h>
#include <sys/eventfd.h>
#include <unistd.h>

#undef ibv_query_port
#undef ibv_reg_mr

#define MOST_REQUESTS 128
#define MOST_EVENTS 256
#define LARGEST_REQUEST 100000

struct region {
	struct ibv_mr base;
	unsigned access;
	unsigned requests;
	struct weft_list entry;
};

struct completion {
	struct ibv_wc wc;
	struct queue_pair *qp;
	unsigned frees; /* the count of requests whose room comes back when this is polled, or 0 */
};

struct queue {
	struct ibv_cq base;
	unsigned users, count;
	struct completion entries[];
};

struct request {
	struct ibv_send_wr wr;
	struct ibv_sge memory;
	struct region *region;
	uint64_t inlined[32];
};

struct queue_pair {
	struct ibv_qp base;
	struct ibv_qp_cap cap;
	unsigned posted, executed, freed, credits;
	struct weft_list entry;
	struct request requests[MOST_REQUESTS];
};

static struct {
	struct ibv_context context;
	struct ibv_device_attr limits;
	uint32_t inline_limit, last_number;
	unsigned objects;
	struct weft_list regions, queue_pairs;
	struct ibv_recv_wr receives[MOST_REQUESTS];
	unsigned receive_count, receive_limit, event_count, events_read;
	struct ibv_async_event events[MOST_EVENTS];
} device;

static struct ibv_device the_device = { .name = "model" };
unsigned device_polls;

static void *count_object(size_t size)
{
	device.objects++;
	return calloc(1, size);
}

static int free_object(void *object)
{
	device.objects--;
	free(object);
	return 0;
}

static void *refuse(int error)
{
	errno = error;
	return NULL;
}

static struct region *region_of(const struct ibv_sge *memory, unsigned access)
{
	struct region *region;

	weft_list_for_each(region, &device.regions, entry) {
		if (region->base.lkey != memory->lkey)
			continue;
		REQUIRE(!(access & ~region->access) &&
			memory->addr >= (uintptr_t)region->base.addr &&
			weft_range_fits(memory->addr - (uintptr_t)region->base.addr, memory->length,
					region->base.length));
		return region;
	}
	abort();
}

static void complete(struct ibv_cq *cq, struct queue_pair *qp, struct ibv_wc wc, unsigned frees)
{
	struct queue *queue = (struct queue *)cq;

	REQUIRE(queue->count < (unsigned)cq->cqe);
	wc.qp_num = qp->base.qp_num;
	queue->entries[queue->count++] = (struct completion){ wc, qp, frees };
}

static void execute_one(struct queue_pair *qp, enum ibv_wc_status status)
{
	struct request *request = &qp->requests[qp->executed++ % MOST_REQUESTS];
	void *bytes = request->region ? (void *)(uintptr_t)request->memory.addr : request->inlined;
	uint16_t kind = be32toh(request->wr.imm_data) >> VERBS_KIND_SHIFT;

	if (request->region)
		request->region->requests--;
	if (!status)
		touch(bytes, request->memory.length, request->wr.opcode == IBV_WR_RDMA_READ);
	if (!status && qp->base.srq && request->wr.opcode == IBV_WR_SEND_WITH_IMM &&
	    kind < WEFT_KIND_TRANSPORT) {
		note_packet(kind, bytes, request->memory.length);
		qp->credits++;
	}
	if (status || request->wr.send_flags & IBV_SEND_SIGNALED)
		complete(qp->base.send_cq, qp,
			 (struct ibv_wc){ .wr_id = request->wr.wr_id, .status = status },
			 qp->executed);
}

static void flush(struct queue_pair *qp)
{
	if (qp->base.state != IBV_QPS_ERR && qp->base.srq)
		device_raise(IBV_EVENT_QP_LAST_WQE_REACHED, &qp->base);
	qp->base.state = IBV_QPS_ERR;
	while (qp->executed != qp->posted)
		execute_one(qp, IBV_WC_WR_FLUSH_ERR);
}

void device_execute(struct ibv_qp *base, unsigned count, enum ibv_wc_status status)
{
	struct queue_pair *qp = (struct queue_pair *)base;

	while (count-- && qp->executed != qp->posted) {
		execute_one(qp, status);
		if (status)
			flush(qp);
	}
}

void device_receive(struct ibv_qp *qp, struct ibv_wc completion, const void *packet)
{
	struct ibv_recv_wr *receive;

	if (!qp->srq || !device.receive_count)
		return;
	receive = &device.receives[--device.receive_count];
	if (completion.byte_len > receive->sg_list->length)
		completion.status = IBV_WC_LOC_LEN_ERR;
	if (!completion.status)
		memcpy((void *)(uintptr_t)receive->sg_list->addr, packet, completion.byte_len);
	completion.wr_id = receive->wr_id;
	complete(qp->recv_cq, (struct queue_pair *)qp, completion, 0);
	if (completion.status)
		flush((struct queue_pair *)qp);
}

unsigned device_take_credits(struct ibv_qp *base)
{
	struct queue_pair *qp = (struct queue_pair *)base;
	unsigned credits = qp->credits;

	qp->credits = 0;
	return credits;
}

void device_raise(enum ibv_event_type type, struct ibv_qp *qp)
{
	struct ibv_async_event event = { .event_type = type };

	if (qp)
		event.element.qp = qp;
	else
		event.element.port_num = 1;
	REQUIRE(device.event_count - device.events_read < MOST_EVENTS);
	device.events[device.event_count++ % MOST_EVENTS] = event;
	if (qp && type != IBV_EVENT_QP_LAST_WQE_REACHED)
		flush((struct queue_pair *)qp);
}

struct ibv_qp *device_queue_pair(uint8_t choice)
{
	struct ibv_qp *chosen = NULL;
	struct queue_pair *qp;
	int left = choice;

	weft_list_for_each(qp, &device.queue_pairs, entry)
		if (qp->base.state == IBV_QPS_RTS && left-- >= 0)
			chosen = &qp->base;
	return chosen;
}

void device_require_state(uint32_t number, enum ibv_qp_state state)
{
	struct queue_pair *qp;

	weft_list_for_each(qp, &device.queue_pairs, entry)
		if (qp->base.qp_num == number && qp->base.state == state)
			return;
	abort();
}

static int post_send(struct ibv_qp *base, struct ibv_send_wr *wr,
		     weft_unused struct ibv_send_wr **refused)
{
	struct queue_pair *qp = (struct queue_pair *)base;
	struct request *request = &qp->requests[qp->posted % MOST_REQUESTS];
	bool reads = wr->opcode == IBV_WR_RDMA_READ;

	REQUIRE(base->state == IBV_QPS_RTS || base->state == IBV_QPS_ERR);
	REQUIRE(!wr->next && qp->posted++ - qp->freed < qp->cap.max_send_wr);
	REQUIRE((unsigned)wr->num_sge <= qp->cap.max_send_sge);
	*request = (struct request){ .wr = *wr };
	if (wr->num_sge) {
		request->memory = *wr->sg_list;
		REQUIRE(request->memory.length && request->memory.length <= LARGEST_REQUEST);
	}
	if (wr->num_sge && wr->send_flags & IBV_SEND_INLINE) {
		REQUIRE(!reads && request->memory.length <= qp->cap.max_inline_data);
		memcpy(request->inlined, (void *)(uintptr_t)request->memory.addr,
		       request->memory.length);
	} else if (wr->num_sge) {
		request->region = region_of(&request->memory, reads ? IBV_ACCESS_LOCAL_WRITE : 0);
		request->region->requests++;
	}
	if (base->state == IBV_QPS_ERR)
		flush(qp);
	return 0;
}

/* Only a pulse has a receive queue of its own, and the model's peer sends it nothing. */
static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr,
		     weft_unused struct ibv_recv_wr **refused)
{
	REQUIRE(!qp->srq && qp->state != IBV_QPS_RESET && !wr->next && !wr->num_sge);
	return 0;
}

static int post_srq_recv(weft_unused struct ibv_srq *srq, struct ibv_recv_wr *wr,
			 weft_unused struct ibv_recv_wr **refused)
{
	for (; wr; wr = wr->next) {
		REQUIRE(device.receive_count < device.receive_limit && wr->num_sge == 1);
		region_of(wr->sg_list, IBV_ACCESS_LOCAL_WRITE);
		device.receives[device.receive_count++] = *wr;
	}
	return 0;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
	struct queue *queue = (struct queue *)cq;
	struct queue_pair *qp;
	unsigned count;

	if (++device_polls > DEVICE_PATIENCE)
		weft_list_for_each(qp, &device.queue_pairs, entry)
			device_execute(&qp->base, MOST_REQUESTS, IBV_WC_SUCCESS);
	count = weft_min((unsigned)most, queue->count);
	for (unsigned i = 0; i < count; i++) {
		completions[i] = queue->entries[i].wc;
		if (queue->entries[i].frees)
			queue->entries[i].qp->freed = queue->entries[i].frees;
	}
	queue->count -= count;
	memmove(queue->entries, queue->entries + count, queue->count * sizeof(*queue->entries));
	return (int)count;
}

static int req_notify_cq(struct ibv_cq *cq, weft_unused int solicited)
{
	REQUIRE(cq->channel);
	return 0;
}

static void discard_completions(struct ibv_cq *cq, const struct queue_pair *qp)
{
	struct queue *queue = (struct queue *)cq;
	unsigned kept = 0;

	for (unsigned i = 0; i < queue->count; i++)
		if (queue->entries[i].qp != qp)
			queue->entries[kept++] = queue->entries[i];
	queue->count = kept;
	queue->users--;
}

void device_choose(uint8_t choice)
{
	static const uint32_t inline_limits[] = { 256, 100, 48, 0 };

	REQUIRE(!device.objects);
	device.inline_limit = inline_limits[choice % 4];
	device.limits = (struct ibv_device_attr){ .vendor_id = choice & 4 ? 0xffffff : 0x2c9,
						  .max_qp_wr = choice & 8 ? 8 : 32768,
						  .max_cqe = choice & 16 ? 16 : 255,
						  .max_mr = choice & 32 ? 4 : 256,
						  .max_mr_size = UINT32_MAX,
						  .max_srq_wr = MOST_REQUESTS,
						  .max_qp_rd_atom = DEVICE_READS,
						  .max_qp_init_rd_atom = DEVICE_READS };
	device.event_count = device.events_read = device.last_number = 0;
	weft_list_init(&device.regions);
	weft_list_init(&device.queue_pairs);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): these replace libibverbs'
struct ibv_device **ibv_get_device_list(weft_unused int *count)
{
	static struct ibv_device *list[] = { &the_device, NULL };

	return list;
}

void ibv_free_device_list(weft_unused struct ibv_device **list)
{
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
	return IBV_FORK_UNNEEDED;
}

struct ibv_context *ibv_open_device(struct ibv_device *base)
{
	device.context = (struct ibv_context){ .device = base,
					       .async_fd = eventfd(0, 0),
					       .ops = { .post_send = post_send,
							.post_recv = post_recv,
							.post_srq_recv = post_srq_recv,
							.poll_cq = poll_cq,
							.req_notify_cq = req_notify_cq } };
	return &device.context;
}

int ibv_close_device(struct ibv_context *context)
{
	REQUIRE(!device.objects);
	return close(context->async_fd);
}

int ibv_query_device(weft_unused struct ibv_context *context, struct ibv_device_attr *limits)
{
	*limits = device.limits;
	return 0;
}

int ibv_query_port(weft_unused struct ibv_context *context, uint8_t number,
		   struct _compat_ibv_port_attr *port)
{
	REQUIRE(number == 1);
	((struct ibv_port_attr *)port)->max_msg_sz = LARGEST_REQUEST;
	return 0;
}

int ibv_get_async_event(weft_unused struct ibv_context *context, struct ibv_async_event *event)
{
	if (device.events_read == device.event_count)
		return -1;
	*event = device.events[device.events_read++ % MOST_EVENTS];
	device.objects++;
	return 0;
}

void ibv_ack_async_event(weft_unused struct ibv_async_event *event)
{
	device.objects--;
}

struct ibv_pd *ibv_alloc_pd(weft_unused struct ibv_context *context)
{
	return count_object(sizeof(struct ibv_pd));
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	return free_object(pd);
}

struct ibv_mr *ibv_reg_mr_iova2(weft_unused struct ibv_pd *pd, void *address, size_t length,
				weft_unused uint64_t iova, unsigned access)
{
	struct region *region = count_object(sizeof(*region));

	REQUIRE(length && (access & IBV_ACCESS_LOCAL_WRITE || !(access & IBV_ACCESS_REMOTE_WRITE)));
	region->base = (struct ibv_mr){ .addr = address, .length = length };
	region->base.lkey = region->base.rkey = ++device.last_number;
	region->access = access;
	weft_list_append(&device.regions, &region->entry);
	return &region->base;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, address, length, 0, access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	struct region *region = (struct region *)mr;

	REQUIRE(!region->requests);
	weft_list_unlink(&region->entry);
	return free_object(region);
}

struct ibv_comp_channel *ibv_create_comp_channel(weft_unused struct ibv_context *context)
{
	struct ibv_comp_channel *channel = count_object(sizeof(*channel));

	channel->fd = eventfd(0, 0);
	return channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	REQUIRE(!channel->refcnt && !close(channel->fd));
	return free_object(channel);
}

int ibv_get_cq_event(weft_unused struct ibv_comp_channel *channel, weft_unused struct ibv_cq **cq,
		     weft_unused void **context)
{
	return -1;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *user_context,
			     struct ibv_comp_channel *channel, weft_unused int vector)
{
	struct queue *queue = count_object(sizeof(*queue) + size * sizeof(*queue->entries));

	REQUIRE(size && size <= device.limits.max_cqe);
	queue->base = (struct ibv_cq){
		.context = context, .channel = channel, .cq_context = user_context, .cqe = size
	};
	if (channel)
		channel->refcnt++;
	return &queue->base;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	REQUIRE(!((struct queue *)cq)->users);
	if (cq->channel)
		cq->channel->refcnt--;
	return free_object(cq);
}

struct ibv_srq *ibv_create_srq(weft_unused struct ibv_pd *pd, struct ibv_srq_init_attr *attributes)
{
	struct ibv_srq *srq = count_object(sizeof(*srq));

	REQUIRE(attributes->attr.max_wr <= MOST_REQUESTS);
	srq->context = &device.context;
	device.receive_limit = attributes->attr.max_wr;
	device.receive_count = 0;
	return srq;
}

int ibv_modify_srq(weft_unused struct ibv_srq *srq, struct ibv_srq_attr *attributes, int mask)
{
	REQUIRE(mask == IBV_SRQ_LIMIT && attributes->srq_limit < device.receive_limit);
	return 0;
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
	REQUIRE(weft_list_empty(&device.queue_pairs));
	return free_object(srq);
}

struct ibv_qp *ibv_create_qp(weft_unused struct ibv_pd *pd, struct ibv_qp_init_attr *attributes)
{
	struct queue_pair *qp;

	if (attributes->cap.max_inline_data > device.inline_limit)
		return refuse(EINVAL);
	REQUIRE(attributes->cap.max_send_wr <= weft_min(device.limits.max_qp_wr, MOST_REQUESTS));
	qp = count_object(sizeof(*qp));
	qp->base = (struct ibv_qp){ .context = &device.context,
				    .qp_context = attributes->qp_context,
				    .send_cq = attributes->send_cq,
				    .recv_cq = attributes->recv_cq,
				    .srq = attributes->srq,
				    .qp_num = ++device.last_number };
	qp->cap = attributes->cap;
	((struct queue *)attributes->send_cq)->users++;
	((struct queue *)attributes->recv_cq)->users++;
	weft_list_append(&device.queue_pairs, &qp->entry);
	return &qp->base;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attributes, int mask)
{
	enum ibv_qp_state next = attributes->qp_state;

	if (qp->state == (next == IBV_QPS_ERR ? IBV_QPS_RESET : IBV_QPS_ERR))
		return EINVAL;
	if (next == IBV_QPS_ERR) {
		flush((struct queue_pair *)qp);
		return 0;
	}
	if (next != qp->state + 1)
		return next == qp->state && mask == (IBV_QP_STATE | IBV_QP_ACCESS_FLAGS) ? 0
											 : EINVAL;
	REQUIRE(attributes->max_dest_rd_atomic <= DEVICE_READS &&
		attributes->max_rd_atomic <= DEVICE_READS);
	REQUIRE(attributes->timeout && attributes->timeout < 32 && attributes->min_rnr_timer < 32);
	qp->state = next;
	return 0;
}

/* With a shared receive queue, buffers are lost unless the queue pair was stopped first. */
int ibv_destroy_qp(struct ibv_qp *base)
{
	struct queue_pair *qp = (struct queue_pair *)base;

	REQUIRE(!base->srq || base->state != IBV_QPS_RTS);
	discard_completions(base->send_cq, qp);
	discard_completions(base->recv_cq, qp);
	/* Its events that are unread become ones that mean nothing. */
	for (unsigned i = device.events_read; i != device.event_count; i++)
		if (device.events[i % MOST_EVENTS].element.qp == base)
			device.events[i % MOST_EVENTS].event_type = IBV_EVENT_CLIENT_REREGISTER;
	weft_list_unlink(&qp->entry);
	return free_object(qp);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
