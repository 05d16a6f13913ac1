/* A completion counter, and the work that waits for it to reach a threshold. */
#ifndef WEFT_COMPLETION_COUNTER_H
#define WEFT_COMPLETION_COUNTER_H

#include "base/heap.h"
#include "core/completion/waiter.h"

struct weft_counter {
	uint64_t value;
	uint64_t errors;
	struct weft_heap triggers;
	struct weft_waiter waiter;
};

struct weft_trigger {
	struct weft_counter *counter; /* while it waits */
	struct weft_heap_node node;
	struct weft_list entry; /* on the domain's list, from then until it fires */
	void (*fire)(struct weft_trigger *trigger);
};

void weft_counter_init(struct weft_counter *counter, struct weft_domain *domain);
/* Moves the triggers that are due to the domain, whose next progress runs them. */
void weft_counter_fire(struct weft_counter *counter);
/* Triggers of one threshold fire in the order in which they were added. */
void weft_counter_add_trigger(struct weft_counter *counter, struct weft_trigger *trigger,
			      uint64_t threshold);
/* Keeps a trigger from firing, if it has yet to. It may also be all zeroes. */
void weft_trigger_withdraw(struct weft_trigger *trigger);

weft_inline void weft_counter_changed(struct weft_counter *counter)
{
	if (weft_unlikely(counter->triggers.least))
		weft_counter_fire(counter);
	weft_waiter_signal(&counter->waiter);
}

/* In these two, `counter` may be NULL. */
weft_inline void weft_counter_add(struct weft_counter *counter, uint64_t successes)
{
	if (!counter)
		return;
	counter->value += successes;
	weft_counter_changed(counter);
}

weft_inline void weft_counter_count(struct weft_counter *counter, bool failed)
{
	if (counter && failed)
		counter->errors++;
	weft_counter_add(counter, !failed);
}

/* Whether a change is no more than a store. */
weft_inline bool weft_counter_counts_inline(const struct weft_counter *counter)
{
	return !counter->triggers.least && !counter->waiter.armed;
}

#endif
