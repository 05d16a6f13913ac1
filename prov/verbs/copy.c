/* Cuts copies into requests, each of which goes inline, from pinned memory or through a buffer. */
#include "verbs/copy.h"

#include "base/log.h"
#include "verbs/send.h"

#include <string.h>

/* The uses of a copy's scratch words, both as offsets into it. */
enum {
	POSTED,
	UNPINNABLE_UNTIL,
};

struct piece {
	struct ibv_send_wr request;
	struct ibv_sge memory;
	uint32_t work_flags;
};

/* Several pieces fit the budget, so that one is pinned while others are under way. */
static bool use_pin(struct verbs_link *link, struct weft_copy *copy, struct piece *piece)
{
	struct verbs_pin_cache *pins = &link->domain->adapter->pins;
	struct verbs_work *work = weft_verbs_next_work(link);
	uint32_t length = weft_min(piece->memory.length, pins->budget / 4);

	if (length <= WEFT_VERBS_ALWAYS_BUFFERED ||
	    copy->scratch[POSTED] < copy->scratch[UNPINNABLE_UNTIL])
		return false;
	if (weft_verbs_pin(pins, (void *)piece->memory.addr, length,
			   copy->to_peer ? 0 : IBV_ACCESS_LOCAL_WRITE, 0, &work->pin)) {
		copy->scratch[UNPINNABLE_UNTIL] = copy->scratch[POSTED] + length;
		return false;
	}
	piece->memory.length = length;
	piece->memory.lkey = work->pin->mr->lkey;
	piece->work_flags = VERBS_WORK_PIN;
	return true;
}

static bool use_buffer(struct verbs_link *link, const struct weft_copy *copy, struct piece *piece)
{
	struct verbs_buffer *buffer = weft_verbs_take_buffer(link);
	struct verbs_work *work = weft_verbs_next_work(link);

	if (!buffer)
		return false;
	work->destination = (void *)piece->memory.addr;
	work->length = weft_min(piece->memory.length, VERBS_PACKET_SIZE);
	if (copy->to_peer)
		memcpy(buffer->bytes, work->destination, work->length);
	piece->memory = (struct ibv_sge){ (uintptr_t)buffer->bytes, work->length, buffer->key };
	piece->work_flags = VERBS_WORK_BUFFER | (copy->to_peer ? 0 : VERBS_WORK_UNLOAD);
	return true;
}

static bool post_piece(struct verbs_link *link, struct weft_copy *copy)
{
	uint64_t posted = copy->scratch[POSTED];
	struct piece piece = {
		.request = { .sg_list = &piece.memory,
			     .num_sge = 1,
			     .opcode = copy->to_peer ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
			     .wr.rdma = { .remote_addr = copy->remote.words[VERBS_WORD_ADDRESS] +
							 copy->offset + posted,
					  .rkey = copy->remote.words[VERBS_WORD_KEY] } },
		.memory = { .addr = (uintptr_t)copy->local + posted,
			    .length = weft_min(copy->length - posted, link->largest_request) },
	};

	if (!weft_verbs_can_post(link))
		return false;
	if (copy->to_peer && piece.memory.length <= link->inline_limit)
		piece.request.send_flags = IBV_SEND_INLINE;
	else if (!use_pin(link, copy, &piece) && !use_buffer(link, copy, &piece))
		return false;
	copy->scratch[POSTED] += piece.memory.length;
	if (copy->scratch[POSTED] == copy->length) {
		weft_list_unlink(&copy->entry);
		weft_verbs_next_work(link)->copy = copy;
		piece.work_flags |= VERBS_WORK_FINISH;
	}
	weft_verbs_post(link, &piece.request, piece.work_flags);
	return true;
}

void weft_verbs_advance_copies(struct verbs_link *link)
{
	while (!weft_list_empty(&link->copies)) {
		if (!post_piece(link, weft_list_first(&link->copies, struct weft_copy, entry))) {
			weft_verbs_starve(link);
			return;
		}
	}
}

int weft_verbs_copy(struct weft_link *base, struct weft_copy *copy)
{
	struct verbs_link *link = verbs_link_of(base);

	if (link->parting ||
	    !weft_range_fits(copy->offset, copy->length, copy->remote.words[VERBS_WORD_LENGTH]))
		return -FI_EINVAL;
	copy->scratch[POSTED] = 0;
	copy->scratch[UNPINNABLE_UNTIL] = 0;
	weft_list_append(&link->copies, &copy->entry);
	weft_verbs_advance_copies(link);
	weft_verbs_await_sends(link->domain);
	return 0;
}
