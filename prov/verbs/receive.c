/* Checks each packet that arrives, counts its credits, and gives its buffer back. */
#include "verbs/receive.h"

#include "base/log.h"

#include <endian.h>

static void refuse(struct verbs_link *link, int error)
{
	link->deaf = true;
	weft_verbs_break_link(link, error,
			      error == -FI_ENOMEM ? weft_errno_text(ENOMEM)
						  : "the peer sent a malformed packet");
}

/* The goodbye may be read after the disconnection that it explains. */
static void take_control(struct verbs_link *link, unsigned kind)
{
	if (kind == VERBS_KIND_GOODBYE) {
		weft_verbs_break_link(link, 0, NULL);
		link->error = -FI_ESHUTDOWN;
		link->why = "the peer closed its endpoint";
		link->deaf = true;
	} else if (kind != VERBS_KIND_CREDITS) {
		refuse(link, -EPROTO);
	}
}

/* A packet can overtake the caller's confirmation, which may also be lost. */
static void take_as_confirmation(struct verbs_link *link)
{
	WEFT_NO_CANCELLATION;

	rdma_notify(link->id, IBV_EVENT_COMM_EST);
	link->state = VERBS_READY;
	weft_verbs_make_due(link);
}

weft_inline void take_packet(struct verbs_link *link, const struct ibv_wc *completion,
			     const void *packet)
{
	uint32_t header = be32toh(completion->imm_data);
	uint32_t credits = link->credits + (header & VERBS_CREDIT_MASK);
	unsigned kind = header >> VERBS_KIND_SHIFT;
	int error;

	if (weft_unlikely(completion->opcode != IBV_WC_RECV ||
			  !(completion->wc_flags & IBV_WC_WITH_IMM) ||
			  credits > link->credit_limit || link->owed > link->granted)) {
		refuse(link, -EPROTO);
		return;
	}
	if (weft_unlikely(link->state == VERBS_ANSWERED))
		take_as_confirmation(link);
	link->credits = credits;
	link->heard = true;
	if (weft_unlikely(kind >= WEFT_KIND_TRANSPORT)) {
		take_control(link, kind);
		return;
	}
	if (weft_unlikely(link->parting))
		return;
	link->owed++;
	error = link->base.upcalls->deliver(&link->base, kind, packet, completion->byte_len);
	if (weft_unlikely(error))
		refuse(link, error);
	/* Its sender may sleep, and only a packet of credits will wake it. */
	if (weft_unlikely(header & VERBS_LAST_CREDIT))
		link->peer_waits = true;
	if (weft_unlikely(weft_verbs_owes_credits(link)))
		weft_verbs_make_due(link);
}

unsigned weft_verbs_receive(struct verbs_domain *domain)
{
	struct verbs_queues *queues = &domain->queues;
	struct ibv_wc completions[WEFT_VERBS_BATCH];
	int count = ibv_poll_cq(queues->receive_cq, WEFT_VERBS_BATCH, completions);

	if (count <= 0)
		return 0;
	for (const struct ibv_wc *at = completions; at < completions + count; at++) {
		struct verbs_receive *receive = (struct verbs_receive *)(uintptr_t)at->wr_id;
		struct verbs_link *link = weft_verbs_find_link(domain, at->qp_num);

		if (weft_likely(link && !link->deaf)) {
			if (weft_likely(at->status == IBV_WC_SUCCESS))
				take_packet(link, at, (void *)(uintptr_t)receive->memory.addr);
			else
				weft_verbs_break_on_status(link, at->status);
		}
		receive->request.next = queues->spent;
		queues->spent = &receive->request;
	}
	queues->spent_count += count;
	if (queues->spent_count >= queues->repost_batch)
		weft_verbs_repost(queues);
	return count;
}

/* The count bounds the work while other peers keep sending. */
void weft_verbs_receive_all(struct verbs_domain *domain)
{
	for (unsigned taken = 0; taken < domain->queues.receive_count; taken += WEFT_VERBS_BATCH)
		if (weft_verbs_receive(domain) < WEFT_VERBS_BATCH)
			return;
}
