/* Growth and errors of completion queues. */
#include "core/completion/cq.h"

#include "base/log.h"

#include <stdlib.h>

int weft_cq_init(struct weft_cq *cq, struct weft_domain *domain, size_t size)
{
	*cq = (struct weft_cq){ .mask = WEFT_CQ_FIRST_SIZE - 1,
				.backlog_limit = weft_max(size, WEFT_CQ_LEAST_BOUND) };
	weft_list_init(&cq->errors);
	cq->entries = aligned_alloc(WEFT_LINE, WEFT_CQ_FIRST_SIZE * sizeof(*cq->entries));
	weft_waiter_init(&cq->waiter, domain);
	return cq->entries ? 0 : -FI_ENOMEM;
}

void weft_cq_destroy(struct weft_cq *cq)
{
	struct weft_cq_error *error;

	weft_list_drain(error, &cq->errors, entry)
		free(error);
	cq->waiter.domain->oversized_queues -= cq->oversized;
	weft_waiter_destroy(&cq->waiter);
	free(cq->entries);
}

static void overrun(struct weft_cq *cq)
{
	cq->overrun = true;
	weft_waiter_signal(&cq->waiter);
}

static bool resize(struct weft_cq *cq, size_t size)
{
	struct weft_completion *entries = aligned_alloc(WEFT_LINE, size * sizeof(*entries));
	bool oversized = size > cq->backlog_limit;

	if (!entries)
		return false;
	for (uint64_t i = cq->tail; i != cq->head; i++)
		entries[i & (size - 1)] = cq->entries[i & cq->mask];
	free(cq->entries);
	cq->entries = entries;
	cq->mask = size - 1;
	cq->waiter.domain->oversized_queues += (int)oversized - (int)cq->oversized;
	cq->oversized = oversized;
	cq->untidy |= oversized;
	return true;
}

bool weft_cq_grow(struct weft_cq *cq)
{
	if (resize(cq, 2 * (cq->mask + 1)))
		return true;
	overrun(cq);
	return false;
}

void weft_cq_tally(struct weft_cq *cq, struct fi_cq_tagged_entry entry)
{
	struct weft_tally *tally = cq->tallies;

	while (tally->flags && tally->flags != entry.flags)
		tally++;
	tally->flags = entry.flags;
	tally->count++;
	cq->untidy = true;
	weft_waiter_signal(&cq->waiter);
}

void weft_cq_tidy(struct weft_cq *cq)
{
	if (cq->oversized && cq->head == cq->tail)
		resize(cq, WEFT_CQ_FIRST_SIZE);
	cq->untidy = cq->oversized;
	for (struct weft_tally *tally = cq->tallies; tally < cq->tallies + WEFT_TALLIES; tally++) {
		struct fi_cq_tagged_entry entry = { .flags = tally->flags };

		for (; tally->count && weft_cq_has_room(cq); tally->count--)
			weft_cq_append(cq, entry, FI_ADDR_NOTAVAIL);
		cq->untidy |= !!tally->count;
	}
}

struct weft_cq_error *weft_cq_take_error(struct weft_cq *cq)
{
	struct weft_list *first = weft_list_pop(&cq->errors);

	if (!first)
		return NULL;
	cq->error_count--;
	return weft_container_of(first, struct weft_cq_error, entry);
}

struct weft_cq_error *weft_cq_write_error(struct weft_cq *cq,
					  const struct fi_cq_tagged_entry *completion, int error,
					  const char *why)
{
	struct weft_cq_error *entry = malloc(sizeof(*entry));

	if (!entry) {
		overrun(cq);
		return NULL;
	}
	*entry = (struct weft_cq_error){
		.position = cq->head, .completion = *completion, .error = -error, .why = why
	};
	weft_list_append(&cq->errors, &entry->entry);
	cq->error_count++;
	weft_waiter_signal(&cq->waiter);
	return entry;
}
