/* One turn of a domain's work, whichever thread takes it. */
#ifndef WEFT_RUNTIME_PROGRESS_H
#define WEFT_RUNTIME_PROGRESS_H

#include "core/domain.h"

/* Sends what is queued, settles failures and fires triggers. */
unsigned weft_progress_queues(struct weft_domain *domain, bool background);
void weft_progress_attend(struct weft_domain *domain);
void weft_progress_check_links(struct weft_domain *domain);
/* Does what is done every WEFT_TICK, if that is due, and sets the time of the next. */
void weft_progress_keep_time(struct weft_domain *domain, uint64_t now);
/* As a transport's `share_processor`, for all of them. */
bool weft_progress_share_processor(struct weft_domain *domain, int processor);

/* Does the work of a service thread that gets no core, as beside a real-time poller. */
void weft_progress_inspect(struct weft_domain *domain, uint64_t now);
/* The same for a poller that never pauses. */
void weft_progress_look_up(struct weft_domain *domain);

/* Returns 0 if there was nothing to do. */
weft_inline unsigned weft_progress_turn(struct weft_domain *domain, bool background)
{
	unsigned work = 0;

	for (struct weft_device **device = domain->used_devices; *device; device++)
		work += (*device)->transport->progress(*device, background);
	if (!weft_list_empty(&domain->busy_connections) ||
	    weft_unlikely(!weft_list_empty(&domain->fired_triggers)))
		work += weft_progress_queues(domain, background);
	return work;
}

/* A turn taken by the application. */
weft_inline unsigned weft_progress(struct weft_domain *domain)
{
	unsigned work = weft_progress_turn(domain, false);

	domain->polled = true;
	if (work) {
		domain->idle_streak = 0;
		if (weft_unlikely(weft_count(&domain->busy_polls) % WEFT_BUSY_POLLS_AN_INSPECTION ==
				  0))
			weft_progress_look_up(domain);
	} else {
		domain->idle_streak++;
	}
	return work;
}

#endif
