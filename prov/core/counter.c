/* Thresholds of counters. */
#include "core/counter.h"

void weft_counter_init(struct weft_counter *counter, struct weft_domain *domain)
{
	*counter = (struct weft_counter){ 0 };
	weft_list_init(&counter->triggers);
	weft_waiter_init(&counter->waiter, domain);
}

void weft_counter_fire(struct weft_counter *counter)
{
	struct weft_domain *domain = counter->waiter.domain;
	struct weft_trigger *trigger;

	weft_list_for_each_safe(trigger, &counter->triggers, entry) {
		/* fi_trigger(3): errors count towards a threshold too. */
		if (trigger->threshold > counter->value + counter->errors)
			break;
		weft_list_unlink(&trigger->entry);
		weft_list_append(&domain->fired_triggers, &trigger->entry);
		weft_domain_nudge(domain);
	}
}

/* Triggers of one threshold fire in the order in which they were added. */
void weft_counter_add_trigger(struct weft_counter *counter, struct weft_trigger *trigger)
{
	struct weft_list *before = counter->triggers.previous;

	while (before != &counter->triggers &&
	       weft_container_of(before, struct weft_trigger, entry)->threshold >
		       trigger->threshold)
		before = before->previous;
	weft_list_append(before->next, &trigger->entry);
	weft_counter_fire(counter);
}
