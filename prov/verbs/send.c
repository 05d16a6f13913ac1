/* Posts send requests, signalling only those that something waits for, and retires them. */
#include "verbs/send.h"

#include "base/log.h"

#include <endian.h>
#include <string.h>

/*
 * Unsignalled requests hold their room until a later one completes. Idle links keep theirs for
 * good, so they may have only half of the completion queue.
 */
weft_inline bool is_time_to_signal(const struct verbs_link *link)
{
	const struct verbs_queues *queues = &link->domain->queues;

	return link->posted - link->signalled >= link->depth / 4 ||
	       queues->send_room < queues->send_capacity / 2;
}

/* A device in software takes a write(2) for each request, which is a cancellation point. */
static weft_noinline int post_in_software(struct ibv_qp *qp, struct ibv_send_wr *request)
{
	struct ibv_send_wr *refused;
	WEFT_NO_CANCELLATION;

	return ibv_post_send(qp, request, &refused);
}

weft_inline void post(struct verbs_link *link, struct ibv_send_wr *request, uint32_t work_flags)
{
	struct verbs_queues *queues = &link->domain->queues;
	struct ibv_send_wr *refused;

	weft_verbs_next_work(link)->flags = work_flags;
	request->wr_id = ++link->posted;
	queues->send_room--;
	if (work_flags & VERBS_WORK_SIGNALLED) {
		request->send_flags |= IBV_SEND_SIGNALED;
		link->signalled = link->posted;
		queues->awaited++;
	}
	if (weft_unlikely(queues->adapter->is_soft_roce
				  ? post_in_software(link->qp, request)
				  : ibv_post_send(link->qp, request, &refused)))
		weft_verbs_break_link(link, -FI_EIO, "the RDMA device refused a request");
}

void weft_verbs_post(struct verbs_link *link, struct ibv_send_wr *request, uint32_t work_flags)
{
	post(link, request, work_flags | VERBS_WORK_SIGNALLED);
}

/* A link with no buffer may overdraw the pool, so that stopped peers cannot hold up the others. */
struct verbs_buffer *weft_verbs_take_buffer(struct verbs_link *link)
{
	struct verbs_queues *queues = &link->domain->queues;
	struct verbs_buffer *buffer;

	if (link->buffers == WEFT_VERBS_LINK_BUFFERS ||
	    (!queues->spare && !weft_verbs_add_buffers(queues, !link->buffers)))
		return NULL;
	buffer = queues->spare;
	queues->spare = buffer->next;
	link->buffers++;
	weft_verbs_next_work(link)->buffer = buffer;
	return buffer;
}

static weft_noinline void *refuse(struct verbs_link *link)
{
	weft_verbs_await_sends(link->domain);
	return NULL;
}

static weft_noinline void *reserve_buffer(struct verbs_link *link)
{
	struct verbs_buffer *buffer = weft_verbs_take_buffer(link);

	link->domain->reserved = buffer;
	return buffer ? buffer->bytes : refuse(link);
}

void *weft_verbs_reserve(struct weft_link *base, size_t length)
{
	struct verbs_link *link = verbs_link_of(base);

	if (weft_unlikely(!link->credits || link->parting || !weft_verbs_can_post(link)))
		return refuse(link);
	return length <= link->inline_limit ? link->domain->staging : reserve_buffer(link);
}

void weft_verbs_commit(struct weft_link *base, uint16_t kind, size_t length, unsigned flags)
{
	struct verbs_link *link = verbs_link_of(base);
	struct verbs_domain *domain = link->domain;
	struct ibv_send_wr *request = &domain->packet;
	uint32_t header = (uint32_t)kind << VERBS_KIND_SHIFT | link->owed;
	uint32_t work_flags = VERBS_WORK_PACKET | (flags & WEFT_PACKET_CONFIRM);
	unsigned send_flags = flags & WEFT_PACKET_URGENT ? IBV_SEND_SOLICITED : 0;

	link->owed = 0;
	link->packets++;
	if (weft_unlikely(!--link->credits)) {
		header |= VERBS_LAST_CREDIT;
		send_flags = IBV_SEND_SOLICITED;
	}
	if (weft_likely(length <= link->inline_limit)) {
		domain->packet_memory.addr = (uintptr_t)domain->staging;
		send_flags |= IBV_SEND_INLINE;
	} else {
		domain->packet_memory.addr = (uintptr_t)domain->reserved->bytes;
		domain->packet_memory.lkey = domain->reserved->key;
		work_flags |= VERBS_WORK_BUFFER;
	}
	if (work_flags != VERBS_WORK_PACKET || is_time_to_signal(link))
		work_flags |= VERBS_WORK_SIGNALLED;
	/* Some devices read an element of length 0 as one of 2 GiB. */
	request->num_sge = length != 0;
	domain->packet_memory.length = length;
	request->imm_data = htobe32(header);
	request->send_flags = send_flags;
	post(link, request, work_flags);
}

bool weft_verbs_send_control(struct verbs_link *link, enum verbs_kind kind)
{
	struct ibv_send_wr request = {
		.opcode = IBV_WR_SEND_WITH_IMM,
		.imm_data = htobe32((uint32_t)kind << VERBS_KIND_SHIFT | link->owed),
	};
	bool goodbye = kind == VERBS_KIND_GOODBYE;

	if (!weft_verbs_has_room(link, 0, 0))
		return false;
	if (goodbye || link->peer_waits)
		request.send_flags = IBV_SEND_SOLICITED;
	link->owed = 0;
	link->peer_waits = false;
	post(link, &request, goodbye || is_time_to_signal(link) ? VERBS_WORK_SIGNALLED : 0);
	return true;
}

/* An empty write needs no key, no buffer and no running process at the other end. */
void weft_verbs_probe(struct verbs_link *link)
{
	struct ibv_send_wr request = { .opcode = IBV_WR_RDMA_WRITE };

	if (link->signalled == link->completed && weft_verbs_has_room(link, 0, 0))
		weft_verbs_post(link, &request, 0);
}

bool weft_verbs_flushed(struct weft_link *base)
{
	struct verbs_link *link = verbs_link_of(base);

	if (link->state != VERBS_READY || link->completed == link->posted)
		return true;
	weft_verbs_probe(link);
	return false;
}

unsigned weft_verbs_harvest(struct verbs_domain *domain)
{
	struct ibv_wc completions[WEFT_VERBS_BATCH];
	int count = ibv_poll_cq(domain->queues.send_cq, WEFT_VERBS_BATCH, completions);

	if (count <= 0)
		return 0;
	for (const struct ibv_wc *at = completions; at < completions + count; at++) {
		struct verbs_link *link = weft_verbs_find_link(domain, at->qp_num);

		if (weft_unlikely(!link))
			continue;
		if (weft_unlikely(at->status != IBV_WC_SUCCESS)) {
			weft_verbs_break_on_status(link, at->status);
		} else if (weft_likely((int32_t)((uint32_t)at->wr_id - link->retired) > 0)) {
			domain->queues.send_room += (uint32_t)at->wr_id - link->completed;
			link->completed = (uint32_t)at->wr_id;
			link->heard = true;
			weft_verbs_make_due(link);
		}
	}
	weft_list_splice(&domain->due, &domain->starved);
	return count;
}

static void release_memory(struct verbs_link *link, const struct verbs_work *work, bool succeeded)
{
	struct verbs_queues *queues = &link->domain->queues;

	if (work->flags & VERBS_WORK_PIN) {
		weft_verbs_unpin(&queues->adapter->pins, work->pin, 0);
		return;
	}
	if (work->flags & VERBS_WORK_UNLOAD && succeeded)
		memcpy(work->destination, work->buffer->bytes, work->length);
	work->buffer->next = queues->spare;
	queues->spare = work->buffer;
	link->buffers--;
}

/* An upcall may post into the place that this frees, so it comes last. */
weft_inline void retire_oldest(struct verbs_link *link, bool succeeded)
{
	const struct verbs_work *work = &link->works[link->retired++ % VERBS_SEND_DEPTH];
	uint32_t flags = work->flags;

	if (!(flags & VERBS_WORK_SIGNALLED))
		return;
	link->domain->queues.awaited--;
	succeeded = succeeded && !link->parting;
	if (flags & (VERBS_WORK_BUFFER | VERBS_WORK_PIN))
		release_memory(link, work, succeeded);
	if (!succeeded)
		return;
	if (flags & VERBS_WORK_CONFIRM)
		link->base.upcalls->confirmed(&link->base);
	else if (flags & VERBS_WORK_FINISH)
		work->copy->done(work->copy, true);
}

void weft_verbs_retire_works(struct verbs_link *link)
{
	while ((int32_t)(link->completed - link->retired) > 0)
		retire_oldest(link, true);
}

/* A packet whose credit came back has arrived, even if its acknowledgement was lost. */
void weft_verbs_abandon_works(struct verbs_link *link)
{
	uint32_t in_doubt = link->credit_limit - link->credits;
	uint32_t packets = 0;

	weft_verbs_retire_works(link);
	for (uint32_t at = link->retired; at != link->posted; at++)
		packets += link->works[at % VERBS_SEND_DEPTH].flags & VERBS_WORK_PACKET;
	/* A peer that has gone may have taken more than it gave credit for. */
	if (link->error != -FI_ESHUTDOWN && link->error != -FI_ECONNRESET)
		link->base.lost_packets = weft_min(packets, in_doubt);
	while (link->retired != link->posted) {
		bool packet =
			link->works[link->retired % VERBS_SEND_DEPTH].flags & VERBS_WORK_PACKET;

		retire_oldest(link, packet && packets-- > in_doubt);
	}
}
