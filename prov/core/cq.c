/* Growth and errors of completion queues. */
#include "core/cq.h"

#include "base/log.h"

#include <stdlib.h>

/* Small enough to stay in the first-level cache. */
#define FIRST_SIZE 128
#define LEAST_BACKLOG 65536

int weft_cq_init(struct weft_cq *cq, struct weft_domain *domain, size_t size)
{
	*cq = (struct weft_cq){ .mask = FIRST_SIZE - 1,
				.backlog_limit = weft_max(size, LEAST_BACKLOG) };
	weft_list_init(&cq->errors);
	cq->ring = aligned_alloc(WEFT_LINE, FIRST_SIZE * sizeof(*cq->ring));
	weft_waiter_init(&cq->waiter, domain);
	return cq->ring ? 0 : -FI_ENOMEM;
}

void weft_cq_destroy(struct weft_cq *cq)
{
	struct weft_cq_error *error;

	weft_list_drain(error, &cq->errors, entry)
		free(error);
	weft_waiter_destroy(&cq->waiter);
	free(cq->ring);
}

static void overrun(struct weft_cq *cq)
{
	cq->overrun = true;
	weft_waiter_signal(&cq->waiter);
}

bool weft_cq_grow(struct weft_cq *cq)
{
	uint64_t mask = cq->mask * 2 + 1;
	struct weft_completion *ring = aligned_alloc(WEFT_LINE, (mask + 1) * sizeof(*ring));

	if (!ring) {
		overrun(cq);
		return false;
	}
	for (uint64_t i = cq->tail; i != cq->head; i++)
		ring[i & mask] = cq->ring[i & cq->mask];
	free(cq->ring);
	cq->ring = ring;
	cq->mask = mask;
	return true;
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
	weft_waiter_signal(&cq->waiter);
	return entry;
}
