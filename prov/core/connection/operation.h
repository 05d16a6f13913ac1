/* A send, RMA or atomic operation, to which every variant of those calls is reduced. */
#ifndef WEFT_CONNECTION_OPERATION_H
#define WEFT_CONNECTION_OPERATION_H

#include "core/completion/counter.h"
#include "core/completion/cq.h"
#include "core/connection/outbox.h"

/* Marks the fi_inject calls, which report errors only. libfabric leaves this bit to providers. */
#define WEFT_INJECT_CALL (1ULL << 60)
/* The bits of an operation's flags that its completion repeats. */
#define WEFT_TX_CLASS (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_SEND | FI_READ | FI_WRITE)

struct weft_operation {
	struct weft_list entry;
	struct weft_tx *tx;
	void *context;
	uint64_t flags; /* its class, and the flags of the call */
	struct weft_marks {
		bool counted;   /* in its context's `under_way` */
		bool announced; /* its first packet has gone */
		bool unordered;
		bool in_packets; /* other ways have been ruled out */
		bool waiting;    /* in its endpoint's `waiting_sends` */
		bool owns_body;  /* as `body.parts[0]`, since the caller's could not be kept */
		uint8_t rx_index;
		uint8_t padding;
	} marks;
	struct weft_connection *connection;

	/* What it takes to send it. One that an inline path has sent has no need of these. */
	uint64_t data;
	size_t sent;             /* of the body */
	struct weft_buffer body; /* what goes to the peer */

	union {
		struct {
			uint64_t tag;
			struct weft_rts rts;
			struct weft_exposure *exposures[WEFT_IOV_LIMIT];
			struct weft_hash_node node;
			struct weft_outbox_item item;
			size_t pull_end;
			bool unplaced; /* counted in `order.unplaced` */
		} send;
		struct {
			struct weft_request request;
			size_t length; /* of the spans */
			size_t moved;  /* without packets */
			struct weft_span spans[WEFT_IOV_LIMIT];
			struct weft_buffer result;
			size_t received;            /* of the result */
			struct weft_import *import; /* of the copy that is running */
			struct weft_copy copy;
		} rma;
	};
};

/* Returns NULL when memory is out. */
weft_inline struct weft_operation *weft_operation_new(struct weft_tx *tx,
						      struct weft_connection *connection,
						      uint64_t flags, void *context)
{
	struct weft_operation *operation = weft_pool_get(&tx->domain->operations);

	if (weft_unlikely(!operation))
		return NULL;
	operation->tx = tx;
	operation->context = context;
	operation->flags = flags;
	operation->marks = (struct weft_marks){ 0 };
	operation->connection = connection;
	return operation;
}

/* Whether weft_operation_new would succeed without a call, and the queue has room. */
weft_inline bool weft_tx_has_room(const struct weft_tx *tx)
{
	return tx->under_way < WEFT_QUEUE_SIZE && tx->domain->operations.spare;
}

/* Gives an operation its place in the transmit queue. */
weft_inline void weft_operation_admit(struct weft_operation *operation)
{
	operation->marks.counted = true;
	operation->tx->under_way++;
}

weft_inline struct weft_counter *weft_tx_counter(const struct weft_tx *tx, uint64_t flags)
{
	if (flags & FI_SEND)
		return tx->send_counter;
	return flags & FI_READ ? tx->read_counter : tx->write_counter;
}

/* Whether weft_tx_succeed would find room. */
weft_inline bool weft_tx_can_report(const struct weft_tx *tx, uint64_t flags)
{
	return !(flags & FI_COMPLETION) || (tx->cq && weft_cq_has_room(tx->cq));
}

weft_inline struct fi_cq_tagged_entry weft_tx_entry(uint64_t flags, void *context)
{
	return (struct fi_cq_tagged_entry){ .op_context = context, .flags = flags & WEFT_TX_CLASS };
}

/* Some callers take FI_INJECT to mean no completion, and never read theirs. */
weft_inline bool weft_tx_is_anonymous(uint64_t flags, const void *context)
{
	return (flags & FI_INJECT) && !context;
}

weft_inline void weft_tx_succeed(struct weft_tx *tx, uint64_t flags, void *context)
{
	if ((flags & FI_COMPLETION) && tx->cq) {
		if (weft_unlikely(!weft_cq_has_room(tx->cq)) &&
		    weft_tx_is_anonymous(flags, context))
			weft_cq_tally(tx->cq, weft_tx_entry(flags, context));
		else
			weft_cq_write(tx->cq, weft_tx_entry(flags, context), FI_ADDR_NOTAVAIL);
	}
	weft_counter_count(weft_tx_counter(tx, flags), false);
}

/* Whether weft_tx_succeed would take no call, so that weft_tx_succeed_inline can stand for it. */
weft_inline bool weft_tx_succeeds_inline(const struct weft_tx *tx, uint64_t flags)
{
	const struct weft_counter *counter = weft_tx_counter(tx, flags);

	return (weft_likely(!counter) || weft_counter_counts_inline(counter)) &&
	       (!(flags & FI_COMPLETION) || (tx->cq && weft_cq_writes_inline(tx->cq)));
}

weft_inline void weft_tx_succeed_inline(struct weft_tx *tx, uint64_t flags, void *context)
{
	struct weft_counter *counter = weft_tx_counter(tx, flags);

	if (flags & FI_COMPLETION)
		weft_cq_append(tx->cq, weft_tx_entry(flags, context), FI_ADDR_NOTAVAIL);
	if (weft_unlikely(counter))
		counter->value++;
}

/* The kind of the first packet of a message or request. */
weft_inline uint16_t weft_kind_of(enum weft_kind kind, uint64_t flags, unsigned rx_index)
{
	return kind | (flags & FI_TAGGED ? WEFT_KIND_TAGGED : 0) |
	       (flags & FI_REMOTE_CQ_DATA ? WEFT_KIND_HAS_DATA : 0) |
	       rx_index << WEFT_KIND_CONTEXT_SHIFT;
}

weft_inline struct weft_message_header weft_header_of(uint64_t tag, uint64_t data, uint64_t flags)
{
	return (struct weft_message_header){ tag, flags & FI_REMOTE_CQ_DATA ? data : 0 };
}

weft_inline struct weft_message_header weft_operation_header(const struct weft_operation *send)
{
	return weft_header_of(send->send.tag, send->data, send->flags);
}

/* Whether the caller has no completion to wait for, and the operation needs only room to go. */
weft_inline bool weft_operation_counts_as_sent(const struct weft_operation *operation)
{
	return (operation->flags & (FI_INJECT | FI_COMPLETION | FI_FENCE | FI_MATCH_COMPLETE)) ==
	       FI_INJECT;
}

/* Both replace the body by a copy; the first appends `more` to it. */
bool weft_operation_join_body(struct weft_operation *operation, const struct weft_buffer *more);
bool weft_operation_keep_body(struct weft_operation *operation);
/* Comes when a trigger fires, before which the data of a join is not read. */
void weft_operation_finish_join(struct weft_operation *operation);
void weft_operation_set_unordered(struct weft_operation *operation, bool unordered);
/* While it waits for its receiver, an operation takes no place in the transmit queue. */
void weft_operation_set_waiting(struct weft_operation *operation, bool waiting);

void weft_tx_fail(struct weft_tx *tx, uint64_t flags, void *context, int error, const char *why);

/* These three free an operation that is on no list. */
void weft_operation_free(struct weft_operation *operation);
void weft_operation_succeed(struct weft_operation *operation);
void weft_operation_fail(struct weft_operation *operation, int error, const char *why);

#endif
