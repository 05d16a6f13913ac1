/* The part of progress that is core's own. */
#include "core/progress.h"

#include "core/backlog.h"
#include "core/failure.h"

#define SPINS_BEFORE_NAP 256

void weft_progress_attend(struct weft_domain *domain)
{
	for (struct weft_device **device = domain->devices; *device; device++)
		(*device)->transport->attend(*device);
	/* That may have taken the wake-up on which the service thread would arm again. */
	if (domain->armed)
		weft_domain_wake_service(domain);
}

void weft_progress_check_links(struct weft_domain *domain)
{
	for (struct weft_device **device = domain->devices; *device; device++)
		(*device)->transport->tick(*device);
}

/* A peer that refused a connection may have left one of its own before it went. */
static bool needs_last_look(struct weft_domain *domain)
{
	struct weft_peer *peer;

	weft_list_for_each(peer, &domain->busy_peers, busy_entry)
		if (peer->failing && !peer->link && !peer->give_up_time)
			return true;
	return false;
}

static unsigned settle_failures(struct weft_domain *domain)
{
	struct weft_peer *peer;
	unsigned work = 0;

	if (needs_last_look(domain))
		weft_progress_attend(domain);
	weft_list_for_each_safe(peer, &domain->busy_peers, busy_entry)
		if (peer->failing)
			work += weft_failure_settle(peer);
	return work;
}

unsigned weft_progress_queues(struct weft_domain *domain, bool background)
{
	struct weft_trigger *trigger;
	struct weft_peer *peer;
	bool failures = false;
	unsigned work = 0;

	weft_list_drain(trigger, &domain->fired_triggers, entry) {
		trigger->fire(trigger);
		work++;
	}
	weft_list_for_each_safe(peer, &domain->busy_peers, busy_entry) {
		if (peer->failing) {
			failures = true;
			continue;
		}
		weft_outbox_send_acks(peer);
		if (!weft_list_empty(&peer->outbox))
			work += weft_outbox_flush(peer);
		if (!weft_list_empty(&peer->backlog))
			work += weft_backlog_flush(peer);
		if (weft_list_empty(&peer->outbox) && weft_list_empty(&peer->backlog) &&
		    !peer->failing)
			weft_list_remove(&peer->busy_entry);
	}
	if (weft_unlikely(failures))
		work += settle_failures(domain);
	if (work && !background)
		weft_count(&domain->urgent_work);
	return work;
}

bool weft_progress_until(struct weft_domain *domain, bool (*done)(void *argument), void *argument,
			 uint64_t deadline)
{
	for (unsigned spins = 0; !done(argument); spins++) {
		if (weft_progress(domain) == 0 && spins >= SPINS_BEFORE_NAP) {
			/* The service thread cannot attend to anything while we hold the lock. */
			weft_progress_attend(domain);
			weft_nap();
		}
		if (spins >= SPINS_BEFORE_NAP && weft_now() >= deadline)
			return done(argument);
	}
	return true;
}
