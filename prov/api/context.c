/* A context's default flags, its copies and its counters. */
#include "api/context.h"

#include "api/caps.h"

#include <rdma/fi_errno.h>

void weft_context_copy(struct weft_context *copy, const struct weft_context *context)
{
	*copy = *context;
	copy->tx.under_way = 0;
	weft_list_init(&copy->deferred);
	weft_list_append(&copy->origin->copies, &copy->copy_entry);
}

void weft_context_set_tx_flags(struct weft_context *context, uint64_t op_flags)
{
	context->tx_op_flags = op_flags & WEFT_TX_OP_FLAGS;
	context->tx_flags = context->tx_op_flags | context->forced_tx_flags;
	if (!context->tx.cq)
		context->tx_flags &= ~FI_COMPLETION;
}

void weft_context_set_tx(struct weft_context *context, struct weft_endpoint *endpoint,
			 uint64_t op_flags)
{
	context->transmits = true;
	context->tx.endpoint = endpoint;
	weft_context_set_tx_flags(context, op_flags);
}

void weft_context_set_rx(struct weft_context *context, struct weft_rx *rx, uint64_t op_flags,
			 uint64_t caps)
{
	context->rx = rx;
	context->matcher = rx->matcher;
	context->rx_flags = op_flags & WEFT_RX_OP_FLAGS;
	context->directed = caps & FI_DIRECTED_RECV;
	rx->source_caps = caps & (FI_SOURCE | FI_SOURCE_ERR);
}

static bool names_one_side(uint64_t flags)
{
	return !(flags & FI_TRANSMIT) != !(flags & FI_RECV);
}

int weft_context_set_flags(struct weft_context *context, uint64_t flags)
{
	if (!names_one_side(flags))
		return -FI_EINVAL;
	if (flags & FI_COMMIT_COMPLETE)
		return -FI_EBADFLAGS;
	if (flags & FI_TRANSMIT)
		weft_context_set_tx_flags(context, flags);
	else
		context->rx_flags = flags & WEFT_RX_OP_FLAGS;
	return 0;
}

int weft_context_get_flags(const struct weft_context *context, uint64_t *flags)
{
	if (!names_one_side(*flags))
		return -FI_EINVAL;
	*flags = *flags & FI_TRANSMIT ? context->tx_op_flags : context->rx_flags;
	return 0;
}

size_t weft_context_counters(struct weft_context *context, struct weft_counter_slot *slots)
{
	struct weft_rx *rx = context->rx;
	size_t count = 0;

	if (context->transmits) {
		slots[count++] = (struct weft_counter_slot){ FI_SEND, &context->tx.send_counter };
		slots[count++] = (struct weft_counter_slot){ FI_READ, &context->tx.read_counter };
		slots[count++] = (struct weft_counter_slot){ FI_WRITE, &context->tx.write_counter };
	}
	if (rx) {
		slots[count++] = (struct weft_counter_slot){ FI_RECV, &rx->receive_counter };
		slots[count++] =
			(struct weft_counter_slot){ FI_REMOTE_READ, &rx->remote_read_counter };
		slots[count++] =
			(struct weft_counter_slot){ FI_REMOTE_WRITE, &rx->remote_write_counter };
	}
	return count;
}

struct weft_counter *weft_context_counter(struct weft_context *context, uint64_t event)
{
	struct weft_counter_slot slots[WEFT_COUNTER_KINDS];

	for (size_t i = weft_context_counters(context, slots); i--;)
		if (slots[i].event == event)
			return *slots[i].counter;
	return NULL;
}
