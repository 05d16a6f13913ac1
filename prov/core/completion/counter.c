/* Thresholds of counters. */
#include "core/completion/counter.h"

void weft_counter_init(struct weft_counter *counter, struct weft_domain *domain)
{
	*counter = (struct weft_counter){ 0 };
	weft_waiter_init(&counter->waiter, domain);
}

void weft_counter_fire(struct weft_counter *counter)
{
	struct weft_domain *domain = counter->waiter.domain;
	struct weft_heap_node *least;

	/* fi_trigger(3): errors count towards a threshold too. */
	while ((least = counter->triggers.least) &&
	       least->key <= counter->value + counter->errors) {
		struct weft_trigger *trigger = weft_container_of(least, struct weft_trigger, node);

		weft_trigger_withdraw(trigger);
		weft_list_append(&domain->fired_triggers, &trigger->entry);
		weft_domain_nudge(domain);
	}
}

void weft_counter_add_trigger(struct weft_counter *counter, struct weft_trigger *trigger,
			      uint64_t threshold)
{
	trigger->counter = counter;
	trigger->node.key = threshold;
	weft_heap_insert(&counter->triggers, &trigger->node);
	weft_counter_fire(counter);
}

void weft_trigger_withdraw(struct weft_trigger *trigger)
{
	if (trigger->counter)
		weft_heap_remove(&trigger->counter->triggers, &trigger->node);
	else if (trigger->entry.next)
		weft_list_remove(&trigger->entry);
	trigger->counter = NULL;
}
