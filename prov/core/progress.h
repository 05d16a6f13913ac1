/* One turn of a domain's work, whichever thread takes it. */
#ifndef WEFT_CORE_PROGRESS_H
#define WEFT_CORE_PROGRESS_H

#include "core/domain.h"

/* How long a close waits for a peer that does not answer. */
#define WEFT_LINGER (2 * WEFT_SECOND)

/* Sends what is queued, settles failures and fires triggers. */
unsigned weft_progress_queues(struct weft_domain *domain, bool background);
void weft_progress_attend(struct weft_domain *domain);
void weft_progress_check_links(struct weft_domain *domain);

/* Returns 0 if there was nothing to do. */
weft_inline unsigned weft_progress_turn(struct weft_domain *domain, bool background)
{
	unsigned work = 0;

	for (struct weft_device **device = domain->devices; *device; device++)
		work += (*device)->transport->progress(*device, background);
	if (!weft_list_empty(&domain->busy_peers) ||
	    weft_unlikely(!weft_list_empty(&domain->fired_triggers)))
		work += weft_progress_queues(domain, background);
	return work;
}

/* A turn taken by the application. */
weft_inline unsigned weft_progress(struct weft_domain *domain)
{
	unsigned work = weft_progress_turn(domain, false);

	if (work) {
		weft_count(&domain->busy_polls);
		domain->idle_streak = 0;
	} else {
		domain->idle_streak++;
	}
	return work;
}

/* Makes progress, with the lock held, until `done` or the deadline. Returns what `done` does. */
bool weft_progress_until(struct weft_domain *domain, bool (*done)(void *argument), void *argument,
			 uint64_t deadline);

#endif
