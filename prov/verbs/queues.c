/* Sizes a domain's queues and buffers from the device's limits and the pinning budget. */
#include "verbs/queues.h"

#include "base/log.h"
#include "verbs/settings.h"

#include <stdlib.h>

#define SEND_CAPACITY 4095 /* drivers add one entry and round up to a power of two */
#define SLAB_BUFFERS 8
#define MOST_BUFFERS 512

struct verbs_slab {
	struct verbs_slab *next;
	struct ibv_mr *memory;
	struct verbs_buffer buffers[SLAB_BUFFERS];
};

bool weft_verbs_add_buffers(struct verbs_queues *queues, bool pressing)
{
	struct verbs_pin_cache *pins = &queues->adapter->pins;
	struct verbs_slab *slab;

	if (!pressing &&
	    queues->buffer_count >= weft_min(MOST_BUFFERS, pins->budget / 8 / VERBS_PACKET_SIZE))
		return false;
	slab = malloc(sizeof(*slab));
	if (!slab)
		return false;
	slab->memory = weft_verbs_allocate_pinned(pins, SLAB_BUFFERS * VERBS_PACKET_SIZE);
	if (!slab->memory) {
		free(slab);
		return false;
	}
	for (size_t i = 0; i < SLAB_BUFFERS; i++) {
		slab->buffers[i] = (struct verbs_buffer){
			.next = queues->spare,
			.bytes = (char *)slab->memory->addr + i * VERBS_PACKET_SIZE,
			.key = slab->memory->lkey,
		};
		queues->spare = &slab->buffers[i];
	}
	slab->next = queues->slabs;
	queues->slabs = slab;
	queues->buffer_count += SLAB_BUFFERS;
	return true;
}

void weft_verbs_repost(struct verbs_queues *queues)
{
	struct ibv_recv_wr *refused;

	if (ibv_post_srq_recv(queues->srq, queues->spent, &refused))
		queues->events |= VERBS_EVENT(IBV_EVENT_SRQ_ERR);
	queues->spent = NULL;
	queues->spent_count = 0;
}

/*
 * Many senders can fill the queue with ordinary packets while the application computes, and so hold
 * up an urgent one. Where a device lacks this warning, the next tick empties the queue.
 */
static void ask_for_warning(struct verbs_queues *queues)
{
	struct ibv_srq_attr attributes = { .srq_limit = queues->receive_count / 4 };

	ibv_modify_srq(queues->srq, &attributes, IBV_SRQ_LIMIT);
}

static unsigned count_receives(const struct verbs_adapter *adapter)
{
	size_t count = weft_min(weft_verbs_settings.receives,
				adapter->pins.budget / 4 / VERBS_PACKET_SIZE);

	count = weft_max(count, VERBS_FEWEST_RECEIVES);
	return weft_min(count, weft_min(adapter->limits.max_srq_wr, adapter->limits.max_cqe));
}

static bool open_receives(struct verbs_queues *queues)
{
	struct ibv_srq_init_attr attributes = { .srq_context = &queues->events, .attr.max_sge = 1 };
	unsigned count = count_receives(queues->adapter);

	/* Other domains may have taken most of the budget. */
	while (!(queues->receive_memory = weft_verbs_allocate_pinned(
			 &queues->adapter->pins, (size_t)count * VERBS_PACKET_SIZE))) {
		count /= 2;
		if (count < VERBS_FEWEST_RECEIVES)
			return false;
	}
	queues->receive_count = count;
	queues->repost_batch = weft_min(WEFT_VERBS_BATCH, count / 4);
	queues->receives = calloc(count, sizeof(*queues->receives));
	if (!queues->receives)
		return false;
	attributes.attr.max_wr = count;
	queues->srq = ibv_create_srq(queues->adapter->pd, &attributes);
	if (!queues->srq)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct verbs_receive *receive = &queues->receives[i];

		receive->memory = (struct ibv_sge){
			.addr = (uintptr_t)queues->receive_memory->addr + i * VERBS_PACKET_SIZE,
			.length = VERBS_PACKET_SIZE,
			.lkey = queues->receive_memory->lkey,
		};
		receive->request = (struct ibv_recv_wr){ .wr_id = (uintptr_t)receive,
							 .next = queues->spent,
							 .sg_list = &receive->memory,
							 .num_sge = 1 };
		queues->spent = &receive->request;
	}
	weft_verbs_repost(queues);
	ask_for_warning(queues);
	return true;
}

static struct ibv_cq *create_cq(struct verbs_queues *queues, unsigned size)
{
	return ibv_create_cq(queues->adapter->context, (int)size, &queues->events, queues->channel,
			     0);
}

int weft_verbs_open_queues(struct verbs_queues *queues, struct verbs_adapter *adapter)
{
	int error;

	queues->adapter = adapter;
	queues->send_capacity = weft_min(SEND_CAPACITY, adapter->limits.max_cqe);
	queues->send_room = queues->send_capacity;
	queues->channel = ibv_create_comp_channel(adapter->context);
	if (!queues->channel || weft_verbs_set_nonblocking(queues->channel->fd) ||
	    !weft_verbs_add_buffers(queues, true) || !open_receives(queues))
		goto fail;
	if (adapter->is_soft_roce && !weft_verbs_open_pulse_page(&queues->pulse_page, adapter))
		goto fail;
	queues->send_cq = create_cq(queues, queues->send_capacity);
	if (!queues->send_cq)
		goto fail;
	queues->receive_cq = create_cq(queues, queues->receive_count);
	if (queues->receive_cq)
		return 0;
fail:
	error = errno ? -errno : -FI_ENOMEM;
	weft_verbs_close_queues(queues);
	return error;
}

void weft_verbs_close_queues(struct verbs_queues *queues)
{
	if (queues->srq)
		ibv_destroy_srq(queues->srq);
	if (queues->receive_cq)
		ibv_destroy_cq(queues->receive_cq);
	if (queues->send_cq)
		ibv_destroy_cq(queues->send_cq);
	if (queues->channel)
		ibv_destroy_comp_channel(queues->channel);
	if (queues->receive_memory)
		weft_verbs_free_pinned(&queues->adapter->pins, queues->receive_memory);
	weft_verbs_close_pulse_page(&queues->pulse_page, queues->adapter);
	while (queues->slabs) {
		struct verbs_slab *slab = queues->slabs;

		queues->slabs = slab->next;
		weft_verbs_free_pinned(&queues->adapter->pins, slab->memory);
		free(slab);
	}
	free(queues->receives);
	*queues = (struct verbs_queues){ 0 };
}

/* Under manual progress a mere confirmation can wait for the application. */
void weft_verbs_arm_queues(struct verbs_queues *queues, unsigned flags)
{
	if (!flags || !queues->receive_cq)
		return;
	ibv_req_notify_cq(queues->receive_cq, !(flags & WEFT_PACKET_ORDINARY));
	if (flags & WEFT_PACKET_ORDINARY || queues->sends_matter)
		ibv_req_notify_cq(queues->send_cq, 0);
}

void weft_verbs_attend_queues(struct verbs_queues *queues)
{
	const uint32_t warning = VERBS_EVENT(IBV_EVENT_SRQ_LIMIT_REACHED);
	struct ibv_cq *cq;
	void *context;

	while (!ibv_get_cq_event(queues->channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	if (atomic_fetch_and(&queues->events, ~warning) & warning)
		ask_for_warning(queues);
}
