/* A completion counter, and the work that waits for it to reach a threshold. */
#ifndef WEFT_CORE_COUNTER_H
#define WEFT_CORE_COUNTER_H

#include "core/waiter.h"

struct weft_counter {
	uint64_t value;
	uint64_t errors;
	struct weft_list triggers; /* by threshold */
	struct weft_waiter waiter;
};

struct weft_trigger {
	struct weft_list entry; /* on its counter, then on the domain's fired list */
	uint64_t threshold;
	void (*fire)(struct weft_trigger *trigger);
};

void weft_counter_init(struct weft_counter *counter, struct weft_domain *domain);
/* Moves the triggers that are due to the domain, whose next progress runs them. */
void weft_counter_fire(struct weft_counter *counter);
void weft_counter_add_trigger(struct weft_counter *counter, struct weft_trigger *trigger);

weft_inline void weft_counter_changed(struct weft_counter *counter)
{
	if (weft_unlikely(!weft_list_empty(&counter->triggers)))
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
weft_inline bool weft_counter_is_plain(const struct weft_counter *counter)
{
	return weft_list_empty(&counter->triggers) && !counter->waiter.armed;
}

#endif
