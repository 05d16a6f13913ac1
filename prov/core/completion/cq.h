/* A completion queue, which grows rather than lose an entry. */
#ifndef WEFT_COMPLETION_CQ_H
#define WEFT_COMPLETION_CQ_H

#include "core/completion/waiter.h"

#include <rdma/fi_eq.h>

/* Sends, tagged sends, and writes and reads of RMA and of atomics. */
#define WEFT_TALLIES 6

struct weft_completion {
	_Alignas(WEFT_LINE) struct fi_cq_tagged_entry entry;
	fi_addr_t source;
};

struct weft_cq_error {
	struct weft_list entry;
	uint64_t position; /* successes written before it */
	struct fi_cq_tagged_entry completion;
	size_t excess; /* bytes lost to truncation */
	int error;     /* positive */
	const char *why;
	size_t address_size;
	struct weft_address address; /* of an unknown source, in the domain's format */
};

struct weft_cq {
	struct weft_completion *entries;
	uint64_t mask;
	uint64_t head; /* entries written */
	uint64_t tail; /* entries read */
	struct weft_list errors;
	struct weft_waiter waiter;
	bool overrun;         /* an entry was lost for want of memory */
	bool untidy;          /* it is `oversized`, or has tallies */
	bool oversized;       /* `entries` has grown past `backlog_limit` */
	size_t backlog_limit; /* unread entries beyond which posts are refused */
	size_t error_count;
	unsigned full_reads; /* that found entries without making progress */
	/* Entries with nothing but flags that found `entries` full, by their flags. */
	struct weft_tally {
		uint64_t flags;
		uint64_t count;
	} tallies[WEFT_TALLIES];
};

int weft_cq_init(struct weft_cq *cq, struct weft_domain *domain, size_t size);
void weft_cq_destroy(struct weft_cq *cq);
bool weft_cq_grow(struct weft_cq *cq);
/* Stands for a write of an entry that has only flags, and takes no memory. */
void weft_cq_tally(struct weft_cq *cq, struct fi_cq_tagged_entry entry);
/* Turns tallies into entries, and gives back the memory of a queue that has been emptied. */
void weft_cq_tidy(struct weft_cq *cq);
/* The oldest error, which the caller frees, or NULL. */
struct weft_cq_error *weft_cq_take_error(struct weft_cq *cq);

/* Returns the entry, for details to be added, or NULL. */
struct weft_cq_error *weft_cq_write_error(struct weft_cq *cq,
					  const struct fi_cq_tagged_entry *completion, int error,
					  const char *why);

weft_inline size_t weft_cq_unread(const struct weft_cq *cq)
{
	return cq->head - cq->tail + cq->error_count;
}

weft_inline bool weft_cq_has_room(const struct weft_cq *cq)
{
	return cq->head - cq->tail <= cq->mask;
}

/* Whether more is ready than `entries` shows. */
weft_inline bool weft_cq_is_tallying(const struct weft_cq *cq)
{
	return cq->untidy && !weft_cq_has_room(cq);
}

/* Whether weft_cq_append is all that a write takes. */
weft_inline bool weft_cq_writes_inline(const struct weft_cq *cq)
{
	return weft_cq_has_room(cq) && !cq->waiter.armed;
}

weft_inline void weft_cq_append(struct weft_cq *cq, struct fi_cq_tagged_entry entry,
				fi_addr_t source)
{
	struct weft_completion *slot = &cq->entries[cq->head++ & cq->mask];

	/* As a whole, compilers build it on the stack, and the loads from there stall. */
	slot->entry.op_context = entry.op_context;
	slot->entry.flags = entry.flags;
	slot->entry.len = entry.len;
	slot->entry.buf = entry.buf;
	slot->entry.data = entry.data;
	slot->entry.tag = entry.tag;
	slot->source = source;
}

weft_inline void weft_cq_write(struct weft_cq *cq, struct fi_cq_tagged_entry entry,
			       fi_addr_t source)
{
	if (weft_unlikely(!weft_cq_has_room(cq)) && !weft_cq_grow(cq))
		return;
	weft_cq_append(cq, entry, source);
	weft_waiter_signal(&cq->waiter);
}

/* Successes that can be read before the next error. */
weft_inline size_t weft_cq_readable(const struct weft_cq *cq)
{
	uint64_t end = cq->head;

	if (weft_unlikely(!weft_list_empty(&cq->errors)))
		end = weft_list_first(&cq->errors, struct weft_cq_error, entry)->position;
	return end - cq->tail;
}

weft_inline bool weft_cq_has_error(const struct weft_cq *cq)
{
	return !weft_list_empty(&cq->errors) || cq->overrun;
}

#endif
